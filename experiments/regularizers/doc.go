// Package regularizers registers the built-in regularizers with the softmax
// trainer, one in each file.
package regularizers

// Paper names the regularizers of the paper's Table 1, in its order.
var Paper = []string{"l1", "l2", "label_smoothing", "dropout"}
