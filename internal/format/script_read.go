package format

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/kindling-tls/kindling/internal/machine"
	"github.com/kindling-tls/kindling/internal/source"
)

// ReadScript adds to a machine what a script plainly does: here-documents into
// files, owners, modes and enabled units. The rest becomes its commands. The
// script stands in the file at the node.
func ReadScript(m *machine.Machine, file *source.File, at *yaml.Node, script string) {
	scriptReader{m, file, at}.read(script, 0)
}

type scriptReader struct {
	*machine.Machine
	file *source.File
	at   *yaml.Node
}

func (r scriptReader) origin(near string) machine.Origin {
	near, _, _ = strings.Cut(near, "\n")
	return machine.Origin{Pos: r.file.Find(r.at, strings.Count(r.at.Value, "\n")+1, near), Name: r.file.Name}
}

func (r scriptReader) read(script string, depth int) {
	const deepest, longest = 4, 1 << 20
	opaque := func(text string) { r.Commands = append(r.Commands, machine.Script{Text: text, Origin: r.origin(text)}) }
	if depth > deepest || len(script) > longest || strings.Count(script, "(")+strings.Count(script, "{") > 5000 { // the parser recurses without limit
		opaque(script)
		return
	}
	parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		opaque(script)
		return
	}
	for _, statement := range parsed.Stmts {
		if r.statement(statement, depth) {
			continue
		}
		var text strings.Builder
		_ = syntax.NewPrinter().Print(&text, statement) // a builder takes anything
		opaque(text.String())
	}
}

// literal returns a word's text, unless that depends on the machine.
func literal(word *syntax.Word, expansion func(*expand.Config, *syntax.Word) (string, error)) (text string, known bool) {
	known = true
	syntax.Walk(word, func(n syntax.Node) bool {
		switch n.(type) {
		case *syntax.ParamExp, *syntax.CmdSubst, *syntax.ArithmExp, *syntax.ProcSubst:
			known = false
		}
		return known
	})
	if known {
		text, _ = expansion(nil, word) // nothing is left that could fail
	}
	return text, known
}

// statement reports whether it understood all of one.
func (r scriptReader) statement(s *syntax.Stmt, depth int) bool {
	if both, ok := s.Cmd.(*syntax.BinaryCmd); ok && both.Op == syntax.AndStmt {
		first, second := r.statement(both.X, depth), r.statement(both.Y, depth)
		return first && second
	}
	call, isCall := s.Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Args) == 0 {
		r.doubtOwners(s)
		return false
	}
	var words []string
	for _, arg := range call.Args {
		word, known := literal(arg, expand.Literal)
		if !known {
			r.doubtOwners(s)
			return false
		}
		words = append(words, word)
	}
	words[0] = path.Base(words[0])
	if body, into, known := heredocOf(s); body != nil {
		return r.feed(words, *body, into, known, depth)
	}
	return r.command(words)
}

// doubtOwners notes a change of owners or modes that cannot be followed.
func (r scriptReader) doubtOwners(s *syntax.Stmt) {
	syntax.Walk(s, func(n syntax.Node) bool {
		if word, ok := n.(*syntax.Lit); ok && slices.Contains([]string{"chown", "chmod", "chgrp", "setfacl"}, word.Value) {
			r.ModesUnsure = true
		}
		_, defines := n.(*syntax.FuncDecl)
		return !defines
	})
}

func heredocOf(s *syntax.Stmt) (body *string, into string, known bool) {
	for _, redirect := range s.Redirs {
		switch redirect.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			body, known = new(""), true
			if quoted := redirect.Word.Lit() == "" || strings.Contains(redirect.Word.Lit(), `\`); quoted && redirect.Hdoc != nil {
				*body = redirect.Hdoc.Lit()
			} else if redirect.Hdoc != nil {
				*body, known = literal(redirect.Hdoc, expand.Document)
			}
		case syntax.RdrOut:
			into, _ = literal(redirect.Word, expand.Literal)
		default:
		}
	}
	return body, into, known
}

// feed follows a here-document into a file, or into another shell.
func (r scriptReader) feed(words []string, body, into string, known bool, depth int) bool {
	e := machine.Entry{Path: into, Mode: 0o644, Contents: body, Opaque: !known}
	switch last := words[len(words)-1]; {
	case known && (last == "sh" || last == "bash"):
		r.read(body, depth+1)
		return true
	case words[0] == "tee" && len(words) == 2:
		e.Path = last
	case words[0] == "put" && len(words) == 4: // as in kindling's own scripts
		e.Path = words[1]
		setMode(&e, words[2])
		setOwner(&e, words[3])
	case words[0] != "cat" || len(words) > 1:
		return false
	}
	if !path.IsAbs(e.Path) {
		return false
	}
	e.Origin, e.Marks = r.origin(e.Path), marksIn(r.file, r.at, body)
	r.Add(e)
	return known
}

func (r scriptReader) command(words []string) bool {
	operands := slices.DeleteFunc(slices.Clone(words[1:]), func(w string) bool { return strings.HasPrefix(w, "-") })
	change := map[string]func(*machine.Entry, string) bool{"chown": setOwner, "chmod": setMode}[words[0]]
	switch {
	case len(operands) < 2:
	case words[0] == "systemctl" && slices.Contains([]string{"enable", "start", "restart"}, operands[0]):
		for _, unit := range operands[1:] {
			if path.Ext(unit) == "" {
				unit += ".service"
			}
			r.Services = append(r.Services, machine.Service{Name: unit, Enabled: true, Origin: r.origin(words[0])})
		}
		return true
	case change != nil:
		followed := true
		for _, pattern := range operands[1:] {
			for i := range r.Entries {
				e := &r.Entries[i]
				if matches, _ := path.Match(pattern, e.Path); matches || slices.Contains(words, "-R") && machine.Within(e.Path, path.Clean(pattern)) {
					followed = change(e, operands[0]) && followed
				}
			}
			followed = followed && path.IsAbs(pattern)
		}
		r.ModesUnsure = r.ModesUnsure || !followed
		return true
	case words[0] == "chgrp" || words[0] == "setfacl":
		r.ModesUnsure = true
	}
	return false
}

func setMode(e *machine.Entry, octal string) bool {
	mode, err := strconv.ParseUint(octal, 8, 12)
	if err == nil {
		e.Mode = int(mode)
	} else if strings.HasSuffix(octal, "+x") {
		e.Mode, err = e.Mode|0o111, nil
	}
	return err == nil
}

func setOwner(e *machine.Entry, owner string) bool {
	user, group, hasGroup := strings.Cut(owner, ":")
	resolve := func(name string) (int, string) {
		if number, err := strconv.Atoi(name); err == nil {
			return number, ""
		}
		return id(nil, name), name
	}
	if user != "" {
		e.Owner.UID, e.User = resolve(user)
	}
	if hasGroup {
		e.Owner.GID, e.Group = resolve(cmp.Or(group, user))
	}
	return true
}
