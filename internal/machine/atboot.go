package machine

import (
	"strings"
)

// What is only known at boot stands between these.
const atBootOpen, atBootClose = "‹", "›"

// AtBoot returns what stands in a text for a value that is only known at boot.
func AtBoot(name string) string { return atBootOpen + name + atBootClose }

// HasAtBoot reports whether a part of the text is only known at boot.
func HasAtBoot(text string) bool { return strings.Contains(text, atBootOpen) }
