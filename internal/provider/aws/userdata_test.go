package aws

import (
	"bytes"
	"errors"
	"flag"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/nodetide/nodetide/spec"
)

var rewrite = flag.Bool("update", false, "rewrite the golden files")

func fullBootstrap(family spec.Bootstrap, userData string) bootstrap {
	return bootstrap{
		cluster: controlPlane{"prod", "https://prod.eks.example", "Q0VSVA==", "172.20.0.0/16"},
		Template: spec.Template{
			Bootstrap: family, UserData: userData, Labels: map[string]string{"example.com/tier": "web", "on": "true"},
			Taints: []spec.Taint{{Key: "gpu", Value: "a10", Effect: spec.TaintNoSchedule}, {Key: "gpu", Effect: spec.TaintNoExecute}},
			Kubelet: spec.Kubelet{
				MaxPods: 58, KubeReserved: spec.Reserved{CPU: "1", Memory: "1Gi"}, SystemReserved: spec.Reserved{EphemeralStorage: "1Gi"},
				EvictionHard: spec.Thresholds{MemoryAvailable: "5%"}, EvictionSoft: spec.Thresholds{NodeFSAvailable: "15%"},
				EvictionSoftGracePeriod: spec.Duration(24 * time.Hour),
			},
		},
	}
}

func mergedByEKS(b bootstrap) bootstrap {
	b.cluster, b.mergedByEKS = controlPlane{}, true
	return b
}

func TestUserDataMatchesItsGoldenFile(t *testing.T) {
	al2023 := fullBootstrap(spec.BootstrapAL2023, "#!/bin/sh\necho hello\n")
	bottlerocket := fullBootstrap(spec.BootstrapBottlerocket,
		"[settings.kubernetes]\nmax-pods = 1\nregistry-qps = 20\nnode-labels.extra = 'kept'\n[settings.host-containers.admin]\nenabled = true\n")
	for name, b := range map[string]bootstrap{
		"al2023.txt": al2023, "al2023-managed.txt": mergedByEKS(al2023),
		"bottlerocket.toml": bottlerocket, "bottlerocket-managed.toml": mergedByEKS(bottlerocket),
		"custom.txt": fullBootstrap(spec.BootstrapCustom, "#!/bin/sh\n/opt/join\n"),
	} {
		data, err := b.userData()
		require.NoError(t, err)
		got, path := strings.ReplaceAll(string(data), "\r\n", "\n"), filepath.Join("testdata", name)
		if *rewrite {
			require.NoError(t, os.WriteFile(path, []byte(got), 0o644))
		}
		want, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Equal(t, string(want), got, name)
	}
}

func TestEKSIsGivenNoUserDataWhenThereIsNothingToAdd(t *testing.T) {
	for _, family := range []spec.Bootstrap{spec.BootstrapAL2023, spec.BootstrapBottlerocket} {
		data, err := mergedByEKS(bootstrap{Template: spec.Template{Bootstrap: family, Labels: map[string]string{"a": "b"}}}).userData()
		require.NoError(t, err)
		assert.Empty(t, data, family)
	}
}

type typed struct{ contentType, body string }

func partsOf(t require.TestingT, b bootstrap) (parts []typed) {
	data, err := b.userData()
	require.NoError(t, err)
	document, err := mail.ReadMessage(bytes.NewReader(data))
	require.NoError(t, err)
	_, parameters, err := mime.ParseMediaType(document.Header.Get("Content-Type"))
	require.NoError(t, err)
	for reader := multipart.NewReader(document.Body, parameters["boundary"]); ; {
		part, err := reader.NextPart()
		if errors.Is(err, io.EOF) {
			return parts
		}
		require.NoError(t, err)
		body, err := io.ReadAll(part)
		require.NoError(t, err)
		kind, _, _ := strings.Cut(part.Header.Get("Content-Type"), ";")
		parts = append(parts, typed{kind, string(body)})
	}
}

func TestTheManifestsPartIsGivenItsType(t *testing.T) {
	const config = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\n"
	for text, want := range map[string]typed{
		"echo hi":                 {"text/x-shellscript", "#!/bin/bash\necho hi"},
		"#cloud-config\nruncmd:":  {"text/cloud-config", "#cloud-config\nruncmd:"},
		config:                    {nodeConfigType, config},
		"cat >f <<END\n" + config: {"text/x-shellscript", "#!/bin/bash\ncat >f <<END\n" + config},
	} {
		assert.Equal(t, want, partsOf(t, fullBootstrap(spec.BootstrapAL2023, text))[1])
	}
}

func TestManifestTextNeverBecomesSyntax(t *testing.T) {
	whole, err := fullBootstrap(spec.BootstrapAL2023, "#!").userData()
	require.NoError(t, err)
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{string(whole), "\r\n--", "'''", `"`, "\n[settings]\n"}))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(piece, 0, 4).Draw(t, "text"), "")
		parts := partsOf(t, fullBootstrap(spec.BootstrapAL2023, "#!"+text))
		require.Len(t, parts, 2)
		assert.Equal(t, "#!"+text, parts[1].body)

		data, err := bootstrap{Template: spec.Template{Bootstrap: spec.BootstrapBottlerocket, Labels: map[string]string{"a.b/c": text}}}.userData()
		require.NoError(t, err)
		var read table
		require.NoError(t, toml.Unmarshal(data, &read))
		assert.Equal(t, table{"settings": table{"kubernetes": table{"node-labels": table{"a.b/c": text}}}}, read)
	})
}

func TestBadUserDataIsRefusedUnquoted(t *testing.T) {
	smuggled := fullBootstrap(spec.BootstrapAL2023, "hunter2")
	smuggled.Labels = map[string]string{"a": "b,c=d"}
	for want, b := range map[string]bootstrap{
		"EC2 takes 16384":     fullBootstrap(spec.BootstrapAL2023, strings.Repeat("hunter2 ", 2040)),
		"16385 bytes":         fullBootstrap(spec.BootstrapCustom, strings.Repeat("hunter2 ", 2048)+"!"),
		"TOML at its line 2":  fullBootstrap(spec.BootstrapBottlerocket, "a = 1\nb = hunter2\n"),
		"is not valid TOML":   fullBootstrap(spec.BootstrapBottlerocket, "hunter2 = 1\nhunter2 = 2\n"),
		"kubelet cannot take": smuggled,
	} {
		_, err := b.userData()
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestUserDataThatIsMIMEKeepsItsParts(t *testing.T) {
	const config = "apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig"
	text := "Content-Type: multipart/mixed; boundary=\"//\"\nMIME-Version: 1.0\n\n--//\nContent-Type: application/node.eks.aws\n\n" + config +
		"\n--//\nContent-Type: text/x-shellscript\n\n#!/bin/sh\n--//--\n"
	assert.Equal(t, []typed{{nodeConfigType, config}, {"text/x-shellscript", "#!/bin/sh"}}, partsOf(t, fullBootstrap(spec.BootstrapAL2023, text))[1:])

	_, err := fullBootstrap(spec.BootstrapAL2023, strings.TrimSuffix(text, "--//--\n")).userData()
	assert.ErrorContains(t, err, "not a whole multipart one")
}

func TestTheBakedAuthoritiesAreFoundAgain(t *testing.T) {
	for _, family := range []spec.Bootstrap{spec.BootstrapAL2023, spec.BootstrapBottlerocket} {
		b := fullBootstrap(family, "")
		b.cluster.Certificate = strings.Repeat("Q0VS", 500)
		data, err := b.userData()
		require.NoError(t, err)
		assert.Equal(t, b.cluster.Certificate, bakedAuthorities.FindStringSubmatch(string(data))[1])
	}
}
