package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kindling-tls/kindling/internal/check"
	"github.com/kindling-tls/kindling/internal/clc"
	"github.com/kindling-tls/kindling/internal/input"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/target"
)

// configFlags are those of the commands that read other people's configs.
func configFlags(command *cobra.Command, o *input.Options, withOS bool) {
	var os string
	if withOS {
		command.Flags().StringVar(&os, "os", "", "the `system`: flatcar, fcos or linux (default: what the config shows)")
	}
	command.Flags().StringVar(&o.Platform, "platform", "", "the `name` of the platform, for its size limit and placeholders")
	command.Flags().StringVarP(&o.FilesDir, "files-dir", "d", "", "the `folder` of a Butane or Container Linux config's local files")
	command.PreRunE = func(*cobra.Command, []string) error {
		o.OS, o.Platform = target.Systems[os], cmp.Or(clc.PlatformNames[o.Platform], o.Platform)
		if os != "" && o.OS == nil {
			return oneOf("--os", os, slices.Sorted(maps.Keys(target.Systems)))
		} else if o.Platform != "" {
			return oneOf("--platform", o.Platform, slices.Sorted(maps.Keys(target.Platforms)))
		}
		return nil
	}
}

// configs reads every file before it gives up on any.
func (a *app) configs(paths []string, o input.Options) (configs []*input.Config, err error) {
	for _, path := range paths {
		name, data, readErr := a.read(path)
		if readErr != nil {
			continue
		}
		config, diags := input.Read(name, data, o)
		if a.diags.Add(diags...); config != nil {
			configs = append(configs, config)
		}
	}
	if len(configs) < len(paths) {
		err = errInput
	}
	return configs, err
}

func (a *app) checkCommand() *cobra.Command {
	var o input.Options
	var at string
	command := &cobra.Command{
		Use:   "check FILE...",
		Short: "Find what would fail at boot in anyone's config",
		Long: `Read Ignition, Butane, Container Linux Config, cloud-config, MIME or a shell script,
work out what etcd will really run with, and compare that with its certificates.
Several files are the machines of one cluster.`,
		Example: "  kindling check etcd-*.ign\n  kindling check etcd.bu --files-dir . --at 2030-01-01",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			a.reportIsData = true
			now, err := moment(at)
			if err != nil {
				return err
			}
			configs, _ := a.configs(args, o) // the rest can still be judged
			var hosts []check.Host
			for _, config := range configs {
				hosts = append(hosts, config.Host)
			}
			if err = a.judge(check.Run(hosts, now)); len(a.diags) == 0 {
				a.progress("no problems in %s", problem.Count(len(hosts), "config"))
			}
			return err
		},
	}
	configFlags(command, &o, true)
	command.Flags().StringVar(&at, "at", "", "judge certificates on this `date`, such as 2030-01-01 (default: now)")
	return command
}

func moment(text string) (time.Time, error) {
	if text == "" {
		return time.Now(), nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	return time.Time{}, usageError(fmt.Sprintf("--at cannot be %q; write a date such as 2030-01-01, or a time in RFC 3339", text))
}
