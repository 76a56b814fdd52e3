// Command asmgen generates the project's amd64 assembly. It is a separate module so that users
// of tunereg do not depend on avo. Run "go generate" here.
package main

import (
	"flag"
	"log"

	"github.com/mmcloughlin/avo/build"
)

// generators maps a package to the function that emits its kernels for one
// instruction set. A kernel file adds itself in init, and has a go:generate line.
var generators = map[string]func(isa){}

func main() {
	name := flag.String("kernels", "", "the package whose kernels to write")
	flag.Parse()
	generate, ok := generators[*name]
	if !ok {
		log.Fatalf("no kernels named %q", *name)
	}
	generate(avx2)
	generate(avx512)
	build.Generate()
}
