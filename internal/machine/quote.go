package machine

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// Fits reports whether text can stand in a unit, a shell script and YAML, and
// come out the same. Input that does not fit is refused where it is read.
func Fits(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsPrint(r) || r == utf8.RuneError
	})
}

var (
	bareWord = regexp.MustCompile(`^[\w%$+,./:=@\[\]{}*-]+$`)
	escapes  = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%")
)

// Word quotes text as one word of Environment= and its kin, where $ means nothing.
func Word(text string) string {
	switch {
	case bareWord.MatchString(text):
		return escapes.Replace(text)
	case strings.Contains(text, `"`) && !strings.ContainsAny(text, `'\`):
		return "'" + strings.ReplaceAll(text, "%", "%%") + "'"
	}
	return `"` + escapes.Replace(text) + `"`
}

// Arg quotes text as one argument of an Exec line.
func Arg(text string) string { return Word(Literal(text)) }

// Command quotes the arguments of an Exec line.
func Command(args ...string) string { return quoteEach(args, Arg) }

// Shell quotes words for a POSIX shell. Each must be text that [Fits].
func Shell(words ...string) string {
	return quoteEach(words, func(word string) string {
		quoted, err := syntax.Quote(word, syntax.LangPOSIX)
		if err != nil {
			panic(err) // only for what does not fit
		}
		return quoted
	})
}

func quoteEach(words []string, quote func(string) string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = quote(word)
	}
	return strings.Join(quoted, " ")
}

// Literal keeps systemd from expanding variables in text. Join the result with
// any ${VARIABLE} that is meant, and pass the whole to [Word].
func Literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

// Words splits a setting's value as systemd does, undoing quotes, escapes and %%.
func Words(value string) []string {
	var words []string
	var word strings.Builder
	var quote byte
	inWord := false
	for value != "" {
		c := value[0]
		size := 1
		switch {
		case c == '\\' && len(value) > 1:
			size = unescape(&word, value)
		case strings.HasPrefix(value, "%%"):
			word.WriteByte('%')
			size = 2
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && (c == ' ' || c == '\t'):
			if inWord {
				words = append(words, word.String())
			}
			word.Reset()
			inWord, value = false, value[1:]
			continue
		default:
			word.WriteByte(c)
		}
		inWord, value = true, value[size:]
	}
	if inWord {
		words = append(words, word.String())
	}
	return words
}

// unescape writes the C escape at the start of s, and returns its length.
func unescape(w *strings.Builder, s string) int {
	switch s[1] {
	case 's':
		w.WriteByte(' ')
	case '"', '\'', ';':
		w.WriteByte(s[1])
	default:
		r, multibyte, rest, err := strconv.UnquoteChar(s, 0)
		switch {
		case err != nil:
			w.WriteString(s[:2])
			return 2
		case multibyte:
			w.WriteRune(r)
		default:
			w.WriteByte(byte(r))
		}
		return len(s) - len(rest)
	}
	return 2
}

var variable = regexp.MustCompile(`\$(?:\$|\{(\w+)\})`)

// Expand turns one word of an Exec line into the arguments that the process
// gets: ${X} stays within its word, and a lone $X is split.
func Expand(word string, lookup func(name string) string) []string {
	if name, lone := strings.CutPrefix(word, "$"); lone && name != "" && name[0] != '{' && name[0] != '$' {
		return Words(lookup(name))
	}
	return []string{variable.ReplaceAllStringFunc(word, func(match string) string {
		if match == "$$" {
			return "$"
		}
		return lookup(match[2 : len(match)-1])
	})}
}
