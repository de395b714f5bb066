//go:build !linux

package safefile

import "errors"

const syncsWhole = false

func syncFileSystem(string) error { return errors.ErrUnsupported }
