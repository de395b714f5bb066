package input

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"strings"

	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/source"
)

// headers are what a part's type stands in for, to cloud-init.
var headers = map[string]string{"text/cloud-config": "#cloud-config", "text/x-shellscript": "#!", "text/cloud-boothook": "#cloud-boothook"}

// mime reads each part that cloud-init would act on.
func (r *reader) mime(file *source.File) {
	refuse := func(err error) {
		r.diags.Add(problem.Rejected.At(file.At(1, 1), "cloud-init could not take this apart: %v", err).
			Fix(`start with Content-Type: multipart/mixed; boundary="…", and put that boundary, after two dashes, before each part`))
	}
	message, err := mail.ReadMessage(strings.NewReader(strings.TrimLeft(file.Text, "\n ")))
	if err != nil {
		refuse(err)
		return
	}
	_, parameters, _ := mime.ParseMediaType(message.Header.Get("Content-Type"))
	// Like cloud-init, this does without the closing delimiter.
	parts := multipart.NewReader(io.MultiReader(message.Body, strings.NewReader("\n--"+parameters["boundary"]+"--\n")), parameters["boundary"])
	for i := 1; ; i++ {
		part, err := parts.NextPart()
		var body []byte
		if err == nil {
			body, err = io.ReadAll(part)
		}
		if errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			refuse(err)
			return
		}
		if strings.EqualFold(part.Header.Get("Content-Transfer-Encoding"), "base64") {
			body = decoded(body)
		}
		kind, _, _ := mime.ParseMediaType(part.Header.Get("Content-Type"))
		r.part(file, cmp.Or(part.FileName(), fmt.Sprint("part ", i)), kind, string(body))
	}
}

func (r *reader) part(whole *source.File, name, kind, body string) {
	if header := headers[kind]; !strings.HasPrefix(body, header) {
		body = header + "\n" + body
	} else if header == "" && !strings.HasPrefix(body, "#") && !strings.Contains(kind, "gzip") {
		return // for some other program
	}
	// A part that stands in the file as it is keeps the file's line numbers.
	before, _, asItIs := strings.Cut(whole.Text, body)
	if !asItIs || !strings.HasPrefix(body, "#cloud-config") && !strings.HasPrefix(body, "#!") {
		r.read(whole.Name+" ("+name+")", []byte(body))
		return
	}
	first, rest, _ := strings.Cut(body, "\n")
	r.read(whole.Name, []byte(first+"\n"+strings.Repeat("\n", strings.Count(before, "\n"))+rest))
}
