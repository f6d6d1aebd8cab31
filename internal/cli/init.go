package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodetide/nodetide/internal/adopt"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/internal/model/world"
	"github.com/nodetide/nodetide/reconcile"
	"github.com/nodetide/nodetide/spec"
)

type initialized struct {
	Files     []string `json:"files"`
	Notes     []string `json:"notes"`
	Terraform string   `json:"terraform"`
	// Changes counts those in the plan of the new source.
	Changes int `json:"changes"`
}

func (a *app) initCommand() *cobra.Command {
	var site adopt.Site
	command := &cobra.Command{
		Use: "init [FOLDER]", Short: "Write a first source from a live cluster, and change nothing there", Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.runInit(cmd.Context(), site, filepath.Clean(strings.Join(args, "")))
		},
	}
	command.Flags().StringVar(&site.Name, "name", "", "the cluster's name (default: the one in its cloud, or else in the kubeconfig)")
	command.Flags().StringVar(&site.Region, "region", "", "the AWS region, or a GKE cluster's region or zone (default: that of the nodes)")
	return command
}

func (a *app) runInit(ctx context.Context, site adopt.Site, folder string) error {
	s, err := a.open(ctx, state.OneShot)
	if err != nil {
		return err
	}
	survey, err := s.survey(ctx, site)
	if err != nil {
		return err
	}
	scaffold := survey.Scaffold()
	result := initialized{Notes: append([]string{}, scaffold.Notes...), Terraform: scaffold.Terraform}
	result.Files, err = scaffold.Write(folder)
	if err != nil {
		return err
	}
	if !a.json() {
		a.printInitialized(result)
		fmt.Fprintln(a.stdout)
	}
	// Whether the plan is empty is found out, not assumed.
	_, source, err := a.load(ctx, &sourceFlags{}, []string{folder})
	if err != nil {
		return fmt.Errorf("loading %s: %w", folder, err)
	}
	p, _, err := reconcile.New(s.config).Preview(ctx, source, time.Time{})
	if err != nil {
		return fmt.Errorf("planning for %s: %w", folder, err)
	}
	result.Changes = p.Report.Summary.Pending()
	switch {
	case a.json():
		return a.printJSON(result)
	case result.Changes > 0:
		return a.say("The plan is not empty: it has %s. Read `nodetide plan %s` before you apply it.", report.Plural(result.Changes, "change"), folder)
	}
	return a.say("The plan is empty. Uncomment an example, and run `nodetide plan %s`.", folder)
}

func (s *session) survey(ctx context.Context, site adopt.Site) (*adopt.Survey, error) {
	record, _, err := s.cluster.LoadRecord(ctx)
	if err != nil {
		return nil, err
	}
	site.Platform, err = s.cluster.Platform(ctx)
	if err != nil {
		return nil, err
	}
	site.Cluster, site.KubeconfigName = s.cluster.Facts(), s.cluster.KubeconfigName()
	if record.Binding.UID == site.Cluster.UID {
		site.BoundName = record.Binding.Cluster
	}
	survey, err := adopt.Look(ctx, site, func(ctx context.Context, site world.Site) (adopt.Cloud, error) { return s.config.Cloud(ctx, site) })
	if err == nil {
		survey.LookAtControllers(ctx, func(name spec.Provider) (adopt.Cloud, error) { return s.config.Controller(name) })
	}
	return survey, err
}

func (a *app) printInitialized(result initialized) {
	for _, file := range result.Files {
		fmt.Fprintln(a.stdout, "Wrote", file)
	}
	for _, note := range result.Notes {
		fmt.Fprintf(a.stdout, "Note: %s.\n", note)
	}
	if result.Terraform != "" {
		fmt.Fprint(a.stdout, "\nIf Terraform keeps a group that a Turndown puts to sleep, it needs this, or it will wake the group:\n\n", result.Terraform)
	}
}
