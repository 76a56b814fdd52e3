//go:build unix

package output

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestHonoursTheUmask(t *testing.T) {
	for _, umask := range []fs.FileMode{0o077, 0o002} {
		dir := t.TempDir()
		original := syscall.Umask(int(umask))
		writeResult(t, dir, pages, texts{"figures/a.svg": "1"})
		err := ReplaceFile(filepath.Join(dir, "state"), Bytes(nil))
		syscall.Umask(original)
		checkNoError(t, err)
		for name, fullMode := range map[string]fs.FileMode{"figures": 0o777, "figures/a.svg": 0o666, "state": 0o666} {
			file, err := os.Stat(filepath.Join(dir, name))
			checkNoError(t, err)
			if got := file.Mode().Perm(); got != fullMode&^umask {
				t.Errorf("under umask %03o, %s has mode %03o", umask, name, got)
			}
		}
	}
}
