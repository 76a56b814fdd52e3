// Package cli holds the App that commands plug into. Another module gets the whole
// command line from experiments.App, and adds its own problems, tuners and commands.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"example.org/tunereg/core"
	"example.org/tunereg/internal/printable"
	"example.org/tunereg/internal/simd/cpupath"
)

// An App is the program, configured with its problems, tuners and commands.
type App struct {
	// Experiments are the problems that --problem can name.
	Experiments []core.Experiment
	// Tuners are those that --tuner can name.
	Tuners []core.Tuner
	// Commands holds the constructors of the commands, which receive the complete App.
	Commands []func(App) *cobra.Command
}

// ErrInterrupted marks an error whose message already describes an interruption. Any other error
// after an interruption is printed as "interrupted".
var ErrInterrupted = errors.New("interrupted")

// The exit statuses.
const (
	statusSuccess = iota
	statusFailure
	statusUsage
)

// Main runs the process's command line and exits. Ctrl-C or a closed terminal
// stops the work cleanly, and a second Ctrl-C at once.
func (a App) Main() {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop)
	os.Exit(a.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// Run executes a command line, without the program's name, and returns the exit
// status: 0 for success, 1 for a failure and 2 for wrong usage.
func (a App) Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	stderr = synchronizeWriter(stderr)
	root := a.newRootCommand()
	root.SetArgs(append([]string{}, args...)) // cobra reads os.Args if the slice is nil
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	// An error from cobra before a command starts is a usage error.
	started := false
	root.PersistentPreRunE = func(*cobra.Command, []string) error {
		started = true
		return cpupath.Check()
	}
	err := root.ExecuteContext(ctx)
	if err == nil {
		return statusSuccess
	}
	message := err.Error()
	if ctx.Err() != nil && !errors.Is(err, ErrInterrupted) {
		message = "interrupted"
	}
	fmt.Fprintln(stderr, "tunereg:", printable.Escape(strings.Join(strings.Fields(message), " ")))
	if !started || errors.Is(err, core.ErrUsage) {
		return statusUsage
	}
	return statusFailure
}

func (a App) newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "tunereg",
		Short:         `Reproduce Streeter's "Learning Optimal Linear Regularizers"`,
		Version:       readVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return core.Usagef("%w (see %s --help)", err, cmd.CommandPath())
	})
	for _, command := range a.Commands {
		root.AddCommand(command(a))
	}
	return root
}

// commit is for builds without version control information:
//
//	go build -ldflags "-X example.org/tunereg/core/cli.commit=$(git describe --always --dirty)"
var commit string

func readVersion() string {
	if commit != "" {
		return commit
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version // a tag, or a pseudo-version that ends in the commit
	}
	return "unknown"
}

// synchronizeWriter returns a writer to w that is safe for concurrent use. An *os.File already is,
// and is returned unchanged so that terminal detection works.
func synchronizeWriter(w io.Writer) io.Writer {
	if file, ok := w.(*os.File); ok {
		return file
	}
	return &synchronizedWriter{w: w}
}

type synchronizedWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (s *synchronizedWriter) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.w.Write(p)
}
