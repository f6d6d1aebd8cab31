package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodetide/nodetide/internal/adopt"
	"github.com/nodetide/nodetide/spec"
)

func (a *app) importCommand() *cobra.Command {
	var cluster, platform string
	command := &cobra.Command{
		Use: "import FILE...", Short: "Print a source made from other tools' manifests",
		Example: "  nodetide import eksctl.yaml schedule.yaml > cluster.yaml\n  kubectl get nodepools,ec2nodeclasses -o yaml | nodetide import -",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name the files to import, or - for standard input")
			}
			var inputs []adopt.Input
			for _, name := range args {
				if name == "-" {
					inputs = append(inputs, adopt.Input{Name: "stdin", Content: a.stdin})
					continue
				}
				file, err := os.Open(name)
				if err != nil {
					return err
				}
				defer file.Close()
				inputs = append(inputs, adopt.Input{Name: name, Content: file})
			}
			imported, err := adopt.Import(inputs, cluster, spec.Platform(platform), time.Now())
			for _, note := range imported.Notes {
				fmt.Fprintln(a.stderr, note)
			}
			switch {
			case err != nil:
			case a.json():
				err = a.printJSON(imported)
			default:
				_, err = io.WriteString(a.stdout, imported.Source)
			}
			return err
		},
	}
	command.Flags().StringVar(&cluster, "cluster", "", "the cluster's `name`; what is for another cluster is left out")
	command.Flags().StringVar(&platform, "platform", "", "the cluster's `platform`, such as gke, where the files name none (default eks)")
	return command
}
