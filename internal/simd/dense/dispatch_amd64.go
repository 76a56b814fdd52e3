package dense

import "example.org/tunereg/internal/simd/cpupath"

func selectKernels(path cpupath.Path) *kernels {
	switch path {
	case cpupath.AVX512:
		return &kernels{
			dot: dotAVX512, addScaled: addScaledAVX512, softmax: softmaxAVX512,
			dots: dotsAVX512, product: productAVX512, tileHeight: 4,
		}
	case cpupath.AVX2:
		return &kernels{
			dot: dotAVX2, addScaled: addScaledAVX2, softmax: softmaxAVX2,
			dots: dotsAVX2, product: productAVX2, tileHeight: 2,
		}
	default:
		return nil
	}
}
