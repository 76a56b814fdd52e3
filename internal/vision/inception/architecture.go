package inception

import "example.org/tunereg/internal/vision/convnet"

// newArchitecture returns the layers, without weights. The comments give the output's shape.
func newArchitecture() layer {
	return chain{
		newValidConv("Conv2d_1a_3x3", 32, 2),
		newValidConv("Conv2d_2a_3x3", 32, 1),
		newSameConv("Conv2d_2b_3x3", 64, 3, 3),
		maxPool{}, // 73×73×64
		newSameConv("Conv2d_3b_1x1", 80, 1, 1),
		newValidConv("Conv2d_4a_3x3", 192, 1),
		maxPool{}, // 35×35×192
		module{"Mixed_5b", newMixed35(32)},
		module{"Mixed_5c", newMixed35(64)},
		module{"Mixed_5d", newMixed35(64)},
		module{"Mixed_6a", newReduce35()}, // 17×17×768
		module{"Mixed_6b", newMixed17(128)},
		module{"Mixed_6c", newMixed17(160)},
		module{"Mixed_6d", newMixed17(160)},
		module{"Mixed_6e", newMixed17(192)},
		module{"Mixed_7a", newReduce17()}, // 8×8×1280
		module{"Mixed_7b", newMixed8()},
		module{"Mixed_7c", newMixed8()}, // 8×8×2048
	}
}

func newMixed35(pooled int) layer {
	return branches{
		newSameConv("branch1x1", 64, 1, 1),
		chain{newSameConv("branch5x5_1", 48, 1, 1), newSameConv("branch5x5_2", 64, 5, 5)},
		chain{newSameConv("branch3x3dbl_1", 64, 1, 1), newSameConv("branch3x3dbl_2", 96, 3, 3), newSameConv("branch3x3dbl_3", 96, 3, 3)},
		averaged{newSameConv("branch_pool", pooled, 1, 1)},
	}
}

func newReduce35() layer {
	return branches{
		newValidConv("branch3x3", 384, 2),
		chain{newSameConv("branch3x3dbl_1", 64, 1, 1), newSameConv("branch3x3dbl_2", 96, 3, 3), newValidConv("branch3x3dbl_3", 96, 2)},
		maxPool{},
	}
}

func newMixed17(inner int) layer {
	return branches{
		newSameConv("branch1x1", 192, 1, 1),
		chain{newSameConv("branch7x7_1", inner, 1, 1), newSameConv("branch7x7_2", inner, 1, 7), newSameConv("branch7x7_3", 192, 7, 1)},
		chain{
			newSameConv("branch7x7dbl_1", inner, 1, 1),
			newSameConv("branch7x7dbl_2", inner, 7, 1), newSameConv("branch7x7dbl_3", inner, 1, 7),
			newSameConv("branch7x7dbl_4", inner, 7, 1), newSameConv("branch7x7dbl_5", 192, 1, 7),
		},
		averaged{newSameConv("branch_pool", 192, 1, 1)},
	}
}

func newReduce17() layer {
	return branches{
		chain{newSameConv("branch3x3_1", 192, 1, 1), newValidConv("branch3x3_2", 320, 2)},
		chain{
			newSameConv("branch7x7x3_1", 192, 1, 1),
			newSameConv("branch7x7x3_2", 192, 1, 7), newSameConv("branch7x7x3_3", 192, 7, 1),
			newValidConv("branch7x7x3_4", 192, 2),
		},
		maxPool{},
	}
}

func newMixed8() layer {
	return branches{
		newSameConv("branch1x1", 320, 1, 1),
		chain{
			newSameConv("branch3x3_1", 384, 1, 1),
			branches{newSameConv("branch3x3_2a", 384, 1, 3), newSameConv("branch3x3_2b", 384, 3, 1)},
		},
		chain{
			newSameConv("branch3x3dbl_1", 448, 1, 1), newSameConv("branch3x3dbl_2", 384, 3, 3),
			branches{newSameConv("branch3x3dbl_3a", 384, 1, 3), newSameConv("branch3x3dbl_3b", 384, 3, 1)},
		},
		averaged{newSameConv("branch_pool", 192, 1, 1)},
	}
}

// newValidConv returns a 3×3 convolution without padding.
func newValidConv(name string, channels, stride int) *convolution {
	return &convolution{name: name, channels: channels, window: convnet.NewSquareWindow(3, stride)}
}

// newSameConv returns a convolution that is padded to keep the size of the image.
func newSameConv(name string, channels, height, width int) *convolution {
	return &convolution{name: name, channels: channels, window: newPaddedWindow(height, width)}
}

func newPaddedWindow(height, width int) convnet.Window {
	return convnet.Window{
		Size:   convnet.Size{Height: height, Width: width},
		Stride: 1,
		Pad:    convnet.Size{Height: height / 2, Width: width / 2},
	}
}
