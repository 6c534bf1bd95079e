# Writes gstat's variograms, kriging and cross-validation for a table like Meuse's, as JSON.
#
#   Rscript make.R expected.json                 also makes points.csv, targets.csv and workspace.RData
#   Rscript make.R expected.json POINTS TARGETS  takes tables with x, y, zinc, dist and ffreq
suppressMessages({library(sp); library(gstat); library(jsonlite)})
files <- commandArgs(trailingOnly = TRUE)
if (length(files) == 1) {
  files <- c(files, file.path(dirname(files), c("points.csv", "targets.csv")))
  set.seed(1)
  sites <- function(n) data.frame(
    x = round(runif(n, 0, 3000)), y = round(runif(n, 0, 4000)),
    dist = round(runif(n), 3), ffreq = sample(3, n, replace = TRUE)
  )
  points <- sites(120)
  field <- t(chol(0.2 * exp(-as.matrix(dist(points[1:2])) / 400) + diag(0.05, 120))) %*% rnorm(120)
  points$zinc <- round(exp(7 - 2 * sqrt(points$dist) - 0.2 * points$ffreq + field[, 1]), 1)
  write.csv(points, files[2], row.names = FALSE)
  write.csv(sites(12), files[3], row.names = FALSE)
  # A data frame with a matrix column, dates and a level that is NA, beside a function.
  survey <- data.frame(x = 1:7, y = c(3, 1, 4, 1, 5, 9, 2), day = as.Date("2020-01-01") + 0:6)
  survey$scaled <- scale(c(1, 7, 2, 6, 3, 5, 4))
  survey$soil <- addNA(factor(c(rep(c("clay", "sand"), 3), NA), levels = c("sand", "clay")))
  twice <- function(x) 2 * x
  save(twice, survey, file = file.path(dirname(files[1]), "workspace.RData"))
}
read <- function(file) {
  table <- read.csv(file)
  table$ffreq <- factor(table$ffreq, levels = 1:3)
  coordinates(table) <- ~ x + y
  table
}
points <- read(files[2])
targets <- read(files[3])
trend <- log(zinc) ~ sqrt(dist) + ffreq
model <- vgm(0.2, "Exp", 400, 0.05)

binned <- function(...) {
  found <- variogram(trend, points, cutoff = 1500, width = 100, ...)
  list(pairs = found$np, distance = found$dist, semivariance = found$gamma)
}
kriged <- function(...) {
  found <- krige(trend, points, targets, model, debug.level = 0, ...)
  list(mean = found$var1.pred, variance = found$var1.var)
}
validated <- function(folds) {
  found <- krige.cv(trend, points, model, nfold = folds, verbose = FALSE)
  list(mean = found$var1.pred, variance = found$var1.var, zscore = found$zscore)
}
# The midpoint rule on a square of side 200, with so many nodes that its own error is small.
nodes <- 200 * ((1:40 - 0.5) / 40 - 0.5)
write_json(
  list(
    gstat = as.character(packageVersion("gstat")),
    variogram = binned(), directions = binned(alpha = c(0, 45, 90, 135)),
    points = kriged(), blocks = kriged(block = expand.grid(x = nodes, y = nodes)),
    loo = validated(nrow(points)), folds = validated(seq_len(nrow(points)) %% 5 + 1)
  ),
  files[1], digits = 12, auto_unbox = TRUE
)
