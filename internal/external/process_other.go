//go:build !unix

package external

import "os/exec"

// runWithChildren has no process groups to use here, so only the trainer is ended.
func runWithChildren(cmd *exec.Cmd) error { return cmd.Run() }
