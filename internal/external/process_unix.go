//go:build unix

package external

import (
	"fmt"
	"os/exec"
	"syscall"
)

// guardScript reads the ID of a process group, and kills that group when its
// input ends. The input ends with this program, even after SIGKILL.
const guardScript = `trap '' HUP INT TERM; read group || exit; read nothing; kill -s KILL -- "-$group"`

// runWithChildren runs a command in a process group of its own, none of which
// outlives the command, its cancellation or this program.
func runWithChildren(cmd *exec.Cmd) error {
	guard := exec.Command("/bin/sh", "-c", guardScript)
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	guardInput, err := guard.StdinPipe()
	if err == nil {
		err = guard.Start()
	}
	if err != nil {
		return err
	}
	defer func() {
		_ = guardInput.Close()
		_ = guard.Wait() // it fails if the group had no process left
	}()

	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		return err
	}
	fmt.Fprintln(guardInput, cmd.Process.Pid)
	return cmd.Wait()
}
