package awssim

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/mail"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"sigs.k8s.io/yaml"
)

// format is what reads a machine's user data.
type format int

const (
	script format = iota
	nodeConfig
	bottlerocket
)

// bootstrap is what a kubelet is started with.
type bootstrap struct {
	format format
	// The cluster's details are empty in a script, which is trusted to know them.
	cluster, endpoint, ca, cidr string
	labels                      map[string]string
	taints                      []Taint
	role                        string
	// awaitsService means that the kubelet does not start in a warm pool.
	awaitsService bool
	// broken is set if the kubelet can never register with this.
	broken bool
}

var (
	labelsFlag  = regexp.MustCompile(`--node-labels=["']?([^\s"']+)`)
	taintsFlag  = regexp.MustCompile(`--register-with-taints=["']?([^\s"']+)`)
	mimeHeader  = regexp.MustCompile(`(?i)^(MIME-Version|Content-Type):`)
	tomlSetting = regexp.MustCompile(`(?m)^\s*\[?settings[.\]]`)
)

func parseUserData(text string) (b bootstrap, err error) {
	switch {
	case strings.HasPrefix(text, "#!"):
		b.readFlags(text)
	case mimeHeader.MatchString(text):
		err = b.readMIME(text)
	case strings.Contains(text, "NodeConfig"):
		err = b.readNodeConfig([]byte(text))
	case tomlSetting.MatchString(text):
		err = b.readTOML(text)
	default:
		b.readFlags(text)
	}
	return b, err
}

func (b *bootstrap) readFlags(text string) {
	b.awaitsService = b.awaitsService || strings.Contains(text, "autoscaling/target-lifecycle-state")
	for _, label := range flagItems(labelsFlag, text) {
		key, value, _ := strings.Cut(label, "=")
		b.labels = edited(b.labels, map[string]string{key: value}, nil)
	}
	for _, taint := range flagItems(taintsFlag, text) {
		pair, effect, _ := strings.Cut(taint, ":")
		key, value, _ := strings.Cut(pair, "=")
		b.taints = append(b.taints, Taint{key, value, effect})
	}
}

func flagItems(flag *regexp.Regexp, text string) []string {
	var items []string
	for _, match := range flag.FindAllStringSubmatch(text, -1) {
		items = append(items, strings.Split(match[1], ",")...)
	}
	return items
}

func (b *bootstrap) readMIME(text string) error {
	document, err := mail.ReadMessage(strings.NewReader(text))
	if err != nil {
		return err
	}
	kind, params, err := mime.ParseMediaType(document.Header.Get("Content-Type"))
	if err != nil || !strings.HasPrefix(kind, "multipart/") {
		return errors.New("its Content-Type is not multipart")
	}
	for parts := multipart.NewReader(document.Body, params["boundary"]); ; {
		part, err := parts.NextPart()
		if err == io.EOF { // a wrapped EOF means that the document is cut short
			return nil
		}
		if err != nil {
			return err
		}
		if err := b.readPart(part); err != nil {
			return err
		}
	}
}

func (b *bootstrap) readPart(part *multipart.Part) error {
	var reader io.Reader = part
	if strings.EqualFold(part.Header.Get("Content-Transfer-Encoding"), "base64") {
		reader = base64.NewDecoder(base64.StdEncoding, part)
	}
	body, err := io.ReadAll(reader)
	if err != nil {
		return err
	}
	switch kind, _, _ := mime.ParseMediaType(part.Header.Get("Content-Type")); {
	case kind == "application/node.eks.aws":
		return b.readNodeConfig(body)
	case !strings.HasPrefix(string(body), "#") && strings.Contains(string(body), "NodeConfig"):
		// It was meant for nodeadm, which will not see it.
		b.format = nodeConfig
	default:
		b.readFlags(string(body))
	}
	return nil
}

// readNodeConfig merges one NodeConfig over those before it.
func (b *bootstrap) readNodeConfig(text []byte) error {
	var config struct {
		APIVersion, Kind string
		Spec             struct {
			Cluster struct{ Name, APIServerEndpoint, CertificateAuthority, CIDR string }
			Kubelet struct {
				Flags  []string
				Config struct{ RegisterWithTaints []Taint }
			}
		}
	}
	if err := yaml.Unmarshal(text, &config); err != nil {
		return err
	}
	if config.APIVersion != "node.eks.aws/v1alpha1" || config.Kind != "NodeConfig" {
		return fmt.Errorf("nodeadm does not know %s %s", config.APIVersion, config.Kind)
	}
	cluster, kubelet := config.Spec.Cluster, config.Spec.Kubelet
	b.format, b.cluster, b.endpoint = nodeConfig, cmp.Or(cluster.Name, b.cluster), cmp.Or(cluster.APIServerEndpoint, b.endpoint)
	b.ca, b.cidr = cmp.Or(cluster.CertificateAuthority, b.ca), cmp.Or(cluster.CIDR, b.cidr)
	if kubelet.Config.RegisterWithTaints != nil {
		b.taints = kubelet.Config.RegisterWithTaints
	}
	for _, flag := range kubelet.Flags {
		// The kubelet adds up its label flags, but keeps only the last of its taint flags.
		if taintsFlag.MatchString(flag) {
			b.taints = nil
		}
		b.readFlags(flag)
	}
	return nil
}

func (b *bootstrap) readTOML(text string) error {
	var config struct {
		Settings struct {
			AutoScaling struct {
				ShouldWait bool `toml:"should-wait"`
			}
			Kubernetes struct {
				Name     string            `toml:"cluster-name"`
				Endpoint string            `toml:"api-server"`
				CA       string            `toml:"cluster-certificate"`
				Labels   map[string]string `toml:"node-labels"`
				// Each holds one "value:Effect", or a list of them.
				Taints map[string]any `toml:"node-taints"`
			}
		}
	}
	if err := toml.Unmarshal([]byte(text), &config); err != nil {
		return err
	}
	k := config.Settings.Kubernetes
	b.awaitsService = config.Settings.AutoScaling.ShouldWait
	b.format, b.cluster, b.endpoint, b.ca, b.labels = bottlerocket, k.Name, k.Endpoint, k.CA, k.Labels
	for _, key := range slices.Sorted(maps.Keys(k.Taints)) {
		items, isList := k.Taints[key].([]any)
		if !isList {
			items = []any{k.Taints[key]}
		}
		for _, item := range items {
			text, _ := item.(string)
			value, effect, _ := strings.Cut(text, ":")
			b.taints = append(b.taints, Taint{key, value, effect})
		}
	}
	return nil
}

// userDataFor returns an encoded script that starts a kubelet with these labels and taints.
func userDataFor(labels map[string]string, taints []Taint) string {
	text := "#!/bin/sh\nexec kubelet"
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		text += fmt.Sprintf(" --node-labels=%s=%s", key, labels[key])
	}
	for _, t := range taints {
		text += fmt.Sprintf(" --register-with-taints=%s=%s:%s", t.Key, t.Value, t.Effect)
	}
	return base64.StdEncoding.EncodeToString([]byte(text + "\n"))
}
