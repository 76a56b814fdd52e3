//go:build !amd64 && !arm64

package lanes

func selectKernels(int) kernels { return portable{} }

func getSingleKernels() *singleKernels { return nil }
