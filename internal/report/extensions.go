package report

import (
	"io"

	"example.org/tunereg/core/study"
	"example.org/tunereg/internal/report/extensions"
)

// PrintLab prints whether the paper's claims hold on the suite, and the scoreboard.
func PrintLab(w io.Writer, results *study.Results) error {
	return printFormatted(w, extensions.Analyze(results).FormatSuite)
}

// PrintBeyond prints the tables of the tuner benchmark.
func PrintBeyond(w io.Writer, results *study.Results) error {
	return printFormatted(w, extensions.Analyze(results).FormatBenchmark)
}

// PrintOnline prints the comparison of the rules that tune within one training.
func PrintOnline(w io.Writer, results *study.Results) error {
	return printFormatted(w, extensions.Analyze(results).FormatOnline)
}

func printFormatted(w io.Writer, format func() (string, error)) error {
	text, err := format()
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, text)
	return err
}
