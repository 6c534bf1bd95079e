# n = 300, 10D:90S, cpu, grid 1x1
# tile size 16, lookahead 1: 0.0118 s (the default)
# tile size 32, lookahead 0: 0.0109 s
# tile size 32, lookahead 1: 0.00839 s
# tile size 32, lookahead 2: 0.0111 s
# tile size 32, lookahead 3: 0.00582 s
tile_size: 32
lookahead: 3
