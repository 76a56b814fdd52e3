// Package coprocess communicates with a long-running subprocess, which responds
// to each line of JSON on its standard input with one line on its standard
// output.
package coprocess

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"sync"
)

// MaxLineBytes is the limit on a line of another program's output, without its line break.
const MaxLineBytes = 16 << 20

// ErrLineTooLong reports a line of more than MaxLineBytes.
var ErrLineTooLong = fmt.Errorf("a line longer than the limit of %d MiB", MaxLineBytes>>20)

// A Process is a running subprocess. It is safe for concurrent use, and
// serializes requests.
type Process struct {
	cmd *exec.Cmd

	mu     sync.Mutex
	input  io.WriteCloser
	output io.Closer
	lines  *bufio.Scanner
}

// Start starts the command args, without a shell. Its standard error goes to
// log.
func Start(ctx context.Context, args []string, log io.Writer) (*Process, error) {
	if len(args) == 0 {
		return nil, errors.New("the command is empty")
	}
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stderr = log
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, MaxLineBytes+len("\n"))
	return &Process{cmd: cmd, input: input, output: output, lines: lines}, nil
}

// ReceiveLine returns the next line of output, without sending a request.
func (p *Process) ReceiveLine() ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.readLine()
}

// SendRequest sends a request as JSON, and returns the response line.
func (p *Process) SendRequest(request any) ([]byte, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := json.NewEncoder(p.input).Encode(request); err != nil {
		return nil, fmt.Errorf("writing the request to the program: %w", err)
	}
	return p.readLine()
}

func (p *Process) readLine() ([]byte, error) {
	// After an error, Scan would return the buffered part of the line.
	if p.lines.Err() == nil && p.lines.Scan() {
		return bytes.Clone(p.lines.Bytes()), nil
	}
	if errors.Is(p.lines.Err(), bufio.ErrTooLong) {
		_ = p.output.Close() // otherwise the program would block on the rest, and never exit
		return nil, fmt.Errorf("the program printed %w", ErrLineTooLong)
	}
	return nil, fmt.Errorf("reading the response of the program: %w", cmp.Or(p.lines.Err(), io.EOF))
}

// Close closes the program's standard input, and waits for it to exit.
func (p *Process) Close() error { return errors.Join(p.input.Close(), p.cmd.Wait()) }
