package cli

import (
	"errors"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/kindling-tls/kindling/diag"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/safefile"
	"github.com/kindling-tls/kindling/internal/text"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a commented spec to start from (default cluster.yaml)",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			path, starter := append(args, "cluster.yaml")[0], []byte(text.Fill("cluster.yaml", struct{}{}))
			if path == "-" {
				return a.print(starter)
			}
			if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
				return a.judge(diag.List{problem.Collision.At(diag.Pos{File: path}, "this file already exists").Fix("name another, or - for stdout")})
			}
			if err := safefile.Replace(safefile.File{Path: path, Data: starter, Mode: 0o644}); err != nil {
				return err
			}
			a.progress("wrote %s; put in your addresses, then run: kindling render %[1]s", path)
			return nil
		},
	}
}
