package commands_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"example.org/tunereg/commands"
	"example.org/tunereg/core/cli"
)

// openTerminal returns the two ends of a new pseudo-terminal.
func openTerminal(t *testing.T) (screen, terminal *os.File) {
	t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip("no pseudo-terminals:", err)
	}
	t.Cleanup(func() { _ = screen.Close() })
	if err := unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0); err != nil {
		t.Fatal(err)
	}
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	if err != nil {
		t.Fatal(err)
	}
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = terminal.Close() })
	return screen, terminal
}

func TestPredictEscapesControlCharactersOnTerminal(t *testing.T) {
	enterTableFixtures(t)
	writeFile(t, "model.json", `{"format": 1, "classes": ["a\u001b[2J", "b"], "features": ["x"],
		"scalings": [{"mean": 0, "deviation": 1}], "weights": [[1, 0]], "bias": [0, 0]}`)
	screen, terminal := openTerminal(t)
	app := cli.App{Commands: commands.All()}
	args := strings.Fields("predict --model model.json --data -")
	if status := app.Run(t.Context(), args, strings.NewReader("x\n1\n"), terminal, io.Discard); status != 0 {
		t.Fatal("the status is", status)
	}
	shown := bufio.NewReader(screen)
	for range 2 {
		if line, err := shown.ReadString('\n'); err != nil || hasEscape(line) || !strings.Contains(line, `a\x1b[2J`) {
			t.Errorf("got %q, %v", line, err)
		}
	}
}
