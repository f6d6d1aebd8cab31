package cli

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/spf13/pflag"

	"github.com/nodetide/nodetide/internal/cleartext"
	"github.com/nodetide/nodetide/internal/prometheus"
	"github.com/nodetide/nodetide/internal/provider/aws"
	"github.com/nodetide/nodetide/reconcile"
)

// gateFlags say whom HealthGates may ask.
type gateFlags struct {
	url, region string
	login       prometheus.Login
	namespaces  []string
}

func (f *gateFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.url, "prometheus-url", "", "the root of the Prometheus that HealthGates ask")
	flags.StringVar(&f.login.TokenFile, "prometheus-token-file", "", "a file with a bearer token for it")
	flags.StringVar(&f.login.Username, "prometheus-username", "", "a user name for it")
	flags.StringVar(&f.login.PasswordFile, "prometheus-password-file", "", "a file with that user's password")
	flags.StringVar(&f.login.CAFile, "prometheus-ca-file", "", "a file with the certificates to trust for it")
	flags.StringVar(&f.login.CertFile, "prometheus-cert-file", "", "a file with a client certificate for it")
	flags.StringVar(&f.login.KeyFile, "prometheus-key-file", "", "a file with that certificate's key")
	flags.StringVar(&f.region, "prometheus-sigv4-region", "", "the `region` of an Amazon Managed Service for Prometheus, to sign requests for")
	flags.StringSliceVar(&f.namespaces, "allow-gate-jobs", nil, "a `namespace` in which HealthGates may start Jobs; may be repeated")
	flags.Lookup("allow-gate-jobs").Annotations = map[string][]string{deliberate: nil}
}

func (f *gateFlags) wire(ctx context.Context, config *reconcile.Config) error {
	config.JobNamespaces = f.namespaces
	if f.url == "" {
		return nil
	}
	logins := len(slices.DeleteFunc([]string{f.login.TokenFile, f.login.Username, f.region}, func(given string) bool { return given == "" }))
	switch address, err := url.Parse(f.url); {
	case err != nil || address.Hostname() == "" || address.User != nil || (address.Scheme != "http" && address.Scheme != "https"):
		return errors.New("--prometheus-url must be like http://prometheus.monitoring:9090, with no login in it")
	case logins > 1:
		return errors.New("give one of --prometheus-token-file, --prometheus-username and --prometheus-sigv4-region")
	case logins > 0 && cleartext.Exposed(address):
		return errors.New("--prometheus-url must begin with https://, since a login is sent to it")
	}
	transport, err := f.login.Transport()
	if err == nil && f.region != "" {
		transport, err = aws.SignForPrometheus(ctx, f.region, transport)
	}
	if err != nil {
		return fmt.Errorf("preparing the login to Prometheus: %w", err)
	}
	client, err := prometheus.New(f.url, transport)
	config.AskPrometheus = client.Ask
	return err
}
