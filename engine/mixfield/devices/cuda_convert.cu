// Adding and subtracting a constant rounds to the constant's last place, with ties to even.
__device__ float rounded(float value, Index type) {
    float binade = same_bits<float>(same_bits<unsigned>(value) & 0x7F800000u);
    float smallest = type == FP16 ? 1.0f / 16384 : 1.0f / (1ull << 56);
    float constant = (binade < smallest ? smallest : binade) * (type == FP16 ? 1.5f * 8192 : 1.5f * 65536);
    return (value + constant) - constant;
}

// Of a value that FP16 holds exactly. Anything out of its range becomes infinite.
__device__ unsigned fp16_bits(float value) {
    unsigned sign = same_bits<unsigned>(value) >> 16 & 0x8000u;
    float size = sign ? -value : value;
    if (size < 1.0f / 16384) return sign | (unsigned)(size * (1 << 24));
    if (!(size < 65536)) return sign | 0x7C00u;
    return sign | ((same_bits<unsigned>(size) >> 13) - (112u << 10));
}

extern "C" __global__ void convert(Index rows, Index columns, const void* source, Index source_type,
                                   Index source_step, void* target, Index target_type, Index target_step,
                                   Index rounding) {
    Index i, j;
    if (!take_item(rows, columns, i, j)) return;
    Index from = i + j * source_step, to = i + j * target_step;
    double value = source_type == FP64 ? ((const double*)source)[from] : ((const float*)source)[from];
    if (rounding == FP16 || rounding == BF16) value = rounded((float)value, rounding);
    if (target_type == FP16) ((unsigned short*)target)[to] = fp16_bits((float)value);
    else if (target_type == BF16) ((unsigned short*)target)[to] = same_bits<unsigned>((float)value) >> 16;
    else store(target, target_type, to, value);
}
