package source

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// In each pattern, the first group is the secret. The word before it is a
// cheap test that spares most text the regular expression.
var secrets = []struct {
	clue    string
	pattern *regexp.Regexp
}{
	// A key that has lost its END line is still a key.
	{"PRIVATE KEY", regexp.MustCompile(`BEGIN [A-Z0-9 ]*PRIVATE KEY-+((?:\s|\\[nr]|[A-Za-z0-9+/=]{16,}|Proc-Type: \S+?ENCRYPTED|DEK-Info: [\w,-]+)*[A-Za-z0-9+/]*=*)`)},
	{"PRIVATE KEY", regexp.MustCompile(`BEGIN [A-Z0-9 ]*PRIVATE KEY-+((?:[^-]|-[^-])*)-+END `)},
	{"data:", regexp.MustCompile(`data:[\w/;=.+-]*,([^\s"']+)`)},
	{"AGE-SECRET-KEY-", regexp.MustCompile(`AGE-SECRET-KEY-([\w-]+)`)},
	// A password that makes its URL invalid, with a slash or a space, is the likeliest to be shown.
	{"@", regexp.MustCompile(`://[^\s:/@]*:([^'"\n]+)@`)},
	{"@", regexp.MustCompile(`[\w.%-]:([^\s/][^\s]*)@`)},
	{"discovery-user", regexp.MustCompile(`discovery-user["']?[ \t]*[:=][^:\n]*:([^'"\s]+)`)},
	{"pass", regexp.MustCompile(`pass(?:phrase|word|wd)\w*["']?[ \t]*[:=][ \t]*("[^"\n]*"?|'[^'\n]*'?|env:[^\n,}]*|[^\n]+)`)},
}

// Mask replaces keys, passwords and long runs of base64 with asterisks, one for
// each character, so that lines and columns still hold.
func Mask(text string) string {
	var spans [][2]int
	for _, s := range secrets {
		if !strings.Contains(text, s.clue) {
			continue
		}
		for _, m := range s.pattern.FindAllStringSubmatchIndex(text, -1) {
			if secret := strings.TrimLeft(text[m[2]:m[3]], `"'`); !strings.HasPrefix(secret, "env:") && !strings.HasPrefix(secret, "sha256") {
				spans = append(spans, [2]int{m[2], m[3]})
			}
		}
	}
	spans = append(spans, base64Runs(text)...)
	if len(spans) == 0 {
		return text
	}
	hidden := make([]bool, len(text))
	for _, span := range spans {
		for i := span[0]; i < span[1]; i++ {
			hidden[i] = true
		}
	}
	var b strings.Builder
	for i, r := range text {
		if hidden[i] && !unicode.IsSpace(r) {
			r = '*'
		}
		b.WriteRune(r)
	}
	return b.String()
}

// base64Runs finds what looks like a line of PEM, or a whole encoded file. The
// share of capitals tells it from a long path or a fingerprint.
func base64Runs(text string) (spans [][2]int) {
	const shortest = 56
	start, capitals := 0, 0
	for i := 0; i <= len(text); i++ {
		var c byte
		if i < len(text) {
			c = text[i]
		}
		switch {
		case 'A' <= c && c <= 'Z':
			capitals++
		case 'a' <= c && c <= 'z', '0' <= c && c <= '9', c == '+', c == '/':
		default:
			if length := i - start; length >= shortest && capitals > length/6 {
				spans = append(spans, [2]int{start, i})
			}
			start, capitals = i+1, 0
		}
	}
	return spans
}

// Quote returns a value from the input in a form fit for a message: masked,
// short, and on one line.
func Quote(value string) string {
	const longest = 80
	value = Mask(value)
	if utf8.RuneCountInString(value) > longest {
		value = string([]rune(value)[:longest/2]) + "…"
	}
	return strconv.Quote(value)
}
