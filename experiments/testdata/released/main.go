// This program holds the Go examples of the first release's docs, word for word.
// Never edit them: they stand for the programs of users.
package main

import "example.org/tunereg/experiments"

func main() {
	app := experiments.App()
	// Append your own to app.Experiments, app.Tuners or app.Commands here.
	app.Main()
}
