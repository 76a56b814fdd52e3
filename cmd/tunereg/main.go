// Tunereg reproduces Streeter's "Learning Optimal Linear Regularizers".
package main

import "example.org/tunereg/experiments"

func main() { experiments.App().Main() }
