package aws

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"net/textproto"
	"reflect"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"
)

const nodeConfigType = "application/node.eks.aws"

type nodeConfig struct {
	APIVersion string         `json:"apiVersion"`
	Kind       string         `json:"kind"`
	Spec       nodeConfigSpec `json:"spec"`
}

type nodeConfigSpec struct {
	Cluster controlPlane `json:"cluster,omitzero"`
	Kubelet struct {
		Config kubeletConfig `json:"config,omitzero"`
		Flags  []string      `json:"flags,omitzero"`
	} `json:"kubelet,omitzero"`
}

type kubeletConfig struct {
	MaxPods                 int               `json:"maxPods,omitzero"`
	KubeReserved            map[string]string `json:"kubeReserved,omitzero"`
	SystemReserved          map[string]string `json:"systemReserved,omitzero"`
	EvictionHard            map[string]string `json:"evictionHard,omitzero"`
	EvictionSoft            map[string]string `json:"evictionSoft,omitzero"`
	EvictionSoftGracePeriod map[string]string `json:"evictionSoftGracePeriod,omitzero"`
	UpdateFrequency         string            `json:"nodeStatusUpdateFrequency,omitzero"`
	ReportFrequency         string            `json:"nodeStatusReportFrequency,omitzero"`
	LeaseSeconds            json.Number       `json:"nodeLeaseDurationSeconds,omitzero"`
}

type mimePart struct {
	header textproto.MIMEHeader
	body   string
}

func typedPart(contentType, body string) mimePart {
	return mimePart{textproto.MIMEHeader{"Content-Type": {contentType}}, body}
}

func (b bootstrap) al2023() ([]byte, error) {
	settings, k := nodeConfigSpec{Cluster: b.cluster}, b.Kubelet
	settings.Kubelet.Config = kubeletConfig{
		k.MaxPods, reservedOf(k.KubeReserved), reservedOf(k.SystemReserved), thresholdsOf(k.EvictionHard), thresholdsOf(k.EvictionSoft), gracePeriodsOf(k),
		b.tuning.UpdateFrequency, b.tuning.ReportFrequency, json.Number(b.tuning.LeaseSeconds),
	}
	var err error
	settings.Kubelet.Flags, err = b.kubeletFlags()
	if err != nil {
		return nil, err
	}
	var parts []mimePart
	if !reflect.ValueOf(settings).IsZero() {
		text, err := yaml.Marshal(nodeConfig{"node.eks.aws/v1alpha1", "NodeConfig", settings})
		if err != nil {
			return nil, fmt.Errorf("encoding the NodeConfig: %w", err)
		}
		parts = append(parts, typedPart(nodeConfigType, string(text)))
	}
	if b.warm {
		parts = append(parts, partOf(awaitService))
	}
	if b.MIMEUserData() {
		own, err := splitMultipart(b.UserData)
		if err != nil {
			return nil, errors.New("template.userData begins as a MIME document, and is not a whole multipart one")
		}
		parts = append(parts, own...)
	} else if b.UserData != "" {
		parts = append(parts, partOf(b.UserData))
	}
	if len(parts) == 0 {
		return nil, nil
	}
	return multipartOf(parts)
}

// awaitService holds back nodeadm-run, which starts the kubelet after cloud-init on every boot.
const awaitService = `#!/bin/bash
set -e
cat >/usr/local/bin/nodetide-await-service <<'SCRIPT'
#!/bin/bash
api=http://169.254.169.254/latest
state() {
  token=$(curl -fsS -X PUT -H 'X-aws-ec2-metadata-token-ttl-seconds: 60' $api/api/token)
  curl -fsS -H "X-aws-ec2-metadata-token: $token" $api/meta-data/autoscaling/target-lifecycle-state
}
until [ "$(state)" = InService ]; do sleep 2; done
SCRIPT
chmod +x /usr/local/bin/nodetide-await-service
mkdir -p /etc/systemd/system/nodeadm-run.service.d
printf '[Service]\nExecStartPre=/usr/local/bin/nodetide-await-service\n' >/etc/systemd/system/nodeadm-run.service.d/warm-pool.conf
systemctl daemon-reload
`

func (b bootstrap) kubeletFlags() (flags []string, err error) {
	var labels, taints []string
	for _, key := range sortedKeys(b.Labels) {
		if err := checkWords(key, b.Labels[key]); err != nil {
			return nil, err
		}
		labels = append(labels, key+"="+b.Labels[key])
	}
	for _, t := range b.Taints {
		if err := checkWords(t.Key, t.Value, string(t.Effect)); err != nil {
			return nil, err
		}
		taints = append(taints, fmt.Sprintf("%s=%s:%s", t.Key, t.Value, t.Effect))
	}
	if len(labels) > 0 {
		flags = append(flags, "--node-labels="+strings.Join(labels, ","))
	}
	if len(taints) > 0 {
		flags = append(flags, "--register-with-taints="+strings.Join(taints, ","))
	}
	return flags, nil
}

var nodeConfigVersion = regexp.MustCompile(`(?m)^apiVersion: *["']?node\.eks\.aws/`)

// partOf tells cloud-init and nodeadm what the manifest's user data is, or they would pass over it.
func partOf(text string) mimePart {
	const script = `text/x-shellscript; charset="utf-8"`
	switch {
	case strings.HasPrefix(text, "#!"):
		return typedPart(script, text)
	case strings.HasPrefix(text, "#cloud-config"):
		return typedPart(`text/cloud-config; charset="utf-8"`, text)
	case nodeConfigVersion.MatchString(text) && yaml.Unmarshal([]byte(text), &nodeConfig{}) == nil:
		return typedPart(nodeConfigType, text)
	}
	return typedPart(script, "#!/bin/bash\n"+text)
}

// splitMultipart takes apart user data that is a multipart document already, since nodeadm looks into no nested one.
func splitMultipart(text string) (parts []mimePart, err error) {
	document, err := mail.ReadMessage(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	_, params, err := mime.ParseMediaType(document.Header.Get("Content-Type"))
	if err != nil {
		return nil, err
	}
	for reader := multipart.NewReader(document.Body, params["boundary"]); ; {
		part, err := reader.NextRawPart()
		if err == io.EOF { //nolint:errorlint // a wrapped one means that the document is cut short
			return parts, nil
		}
		if err != nil {
			return nil, err
		}
		body, err := io.ReadAll(part)
		if err != nil {
			return nil, err
		}
		parts = append(parts, mimePart{part.Header, string(body)})
	}
}

func multipartOf(parts []mimePart) ([]byte, error) {
	// No text holds its own digest, and the same parts give the same bytes.
	digest := sha256.Sum256(fmt.Append(nil, parts))
	boundary := fmt.Sprintf("%x", digest[:16])
	var out bytes.Buffer
	fmt.Fprintf(&out, "MIME-Version: 1.0\r\nContent-Type: %s\r\n\r\n", mime.FormatMediaType("multipart/mixed", map[string]string{"boundary": boundary}))
	w := multipart.NewWriter(&out)
	if err := w.SetBoundary(boundary); err != nil {
		return nil, err
	}
	for _, part := range parts {
		body, err := w.CreatePart(part.header)
		if err == nil {
			_, err = body.Write([]byte(part.body))
		}
		if err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}
