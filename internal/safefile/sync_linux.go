package safefile

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// syncsWhole means that a file system can be synced with one call.
const syncsWhole = true

func syncFileSystem(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(os.NewSyscallError("syncfs", unix.Syncfs(int(f.Fd()))), f.Close())
}
