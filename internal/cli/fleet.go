package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodetide/nodetide/internal/cleartext"
	"github.com/nodetide/nodetide/internal/kube"
	"github.com/nodetide/nodetide/internal/model/report"
	"github.com/nodetide/nodetide/internal/output/render"
	"github.com/nodetide/nodetide/internal/promote"
	"github.com/nodetide/nodetide/internal/provider/aws"
	"github.com/nodetide/nodetide/internal/source"
	"github.com/nodetide/nodetide/reconcile"
)

// fleetFlags name a repository of clusters, and say how to reach each.
type fleetFlags struct {
	source sourceFlags
	places map[string]string
}

func (f *fleetFlags) command(name, short string, run func(*cobra.Command, []string) error) *cobra.Command {
	command := sourceCommand(name, short, &f.source, run)
	command.Use = name + " [REPOSITORY]"
	command.Flags().StringToStringVar(&f.places, "cluster", nil,
		"a cluster's kubeconfig context or the URL of its status page, as `NAME=WHERE`; may be repeated (default: the context of its name)")
	command.Flags().Lookup("cluster").DefValue = ""
	return command
}

func (a *app) fleet() *cobra.Command {
	var flags fleetFlags
	return flags.command("fleet", "Show every cluster of a repository, and what each waits for", func(cmd *cobra.Command, args []string) error {
		origin, err := flags.source.origin(args)
		if err != nil {
			return err
		}
		return a.withFleet(cmd.Context(), &flags, origin, func(fleet *promote.Fleet, _ source.Snapshot) error {
			survey := fleet.Survey(cmd.Context())
			return a.show(survey, func(p *render.Printer) { p.Fleet(&survey) })
		})
	})
}

func (a *app) withFleet(ctx context.Context, flags *fleetFlags, origin reconcile.Origin, work func(*promote.Fleet, source.Snapshot) error) error {
	snapshot, err := origin.Fetch(ctx, "")
	if err != nil {
		return err
	}
	defer func() { _ = snapshot.Close() }() // It was only read.
	fleet, err := promote.Load(ctx, snapshot.FS, snapshot.Path, promote.Config{
		Now:     time.Now(),
		Catalog: func(ctx context.Context, region string) (promote.Catalog, error) { return aws.Connect(ctx, region) },
		Status: func(ctx context.Context, name string) (report.Status, error) {
			return a.statusAt(ctx, cmp.Or(flags.places[name], name), flags.source.git.PlainHTTP)
		},
	})
	if err != nil {
		return err
	}
	for name := range flags.places {
		if !fleet.Has(name) {
			return fmt.Errorf("--cluster names %s, which is no cluster of the repository", name)
		}
	}
	return work(fleet, snapshot)
}

func (a *app) statusAt(ctx context.Context, place string, plainHTTP bool) (report.Status, error) {
	if strings.HasPrefix(place, "http://") || strings.HasPrefix(place, "https://") {
		return fetchStatus(ctx, place, plainHTTP)
	}
	client, err := kube.Connect(ctx, kube.Options{Kubeconfig: a.kubeconfig, Context: place, UserAgent: userAgent(), Log: warningsTo(a.stderr)})
	if err != nil {
		return report.Status{}, err
	}
	return readStatus(ctx, client, time.Now())
}

// fetchStatus never quotes the URL, which may hold a password.
func fetchStatus(ctx context.Context, page string, plainHTTP bool) (status report.Status, err error) {
	const largest = 16 << 20
	address, err := url.Parse(page)
	switch {
	case err != nil:
		return status, errors.New("its URL is malformed")
	case cleartext.Exposed(address) && (address.User != nil || !plainHTTP):
		return status, errors.New("anyone on the way could change its status; use https://, or --allow-plain-http and no password")
	case !strings.HasSuffix(address.Path, ".json"):
		address = address.JoinPath("status.json")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), http.NoBody)
	if err != nil {
		return status, errors.Unwrap(err)
	}
	response, err := (&http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}).Do(request)
	if err != nil {
		return status, errors.Unwrap(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return status, fmt.Errorf("its page answered %s", response.Status)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, largest)).Decode(&status); err != nil {
		return status, fmt.Errorf("its page gave no status: %w", err)
	}
	return status, nil
}
