package aws

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/nodetide/nodetide/internal/model/aws/awsworld"
	"github.com/nodetide/nodetide/spec"
)

// fingerprintPrefix begins the description of each version that nodetide makes. The fingerprint follows, and then any warm state.
const fingerprintPrefix = "nodetide v1 "

// version is one of a launch template.
type version struct {
	awsworld.TemplateVersion
	// likeness is the same for versions whose machines need not replace each other.
	likeness     string
	instanceType string
	// userData is decoded, and authorities are the control plane's as it gives them.
	userData, authorities string
}

func describeVersion(fingerprint string, warm spec.WarmPoolState) string {
	return strings.TrimSpace(fingerprintPrefix + fingerprint + " " + string(warm))
}

var bakedAuthorities = regexp.MustCompile(`(?:certificateAuthority: |cluster-certificate = ')([A-Za-z0-9+/=]+)`)

func versionOf(in ec2types.LaunchTemplateVersion, owned bool) version {
	data := *cmp.Or(in.LaunchTemplateData, &ec2types.ResponseLaunchTemplateData{})
	v := version{instanceType: string(data.InstanceType)}
	v.Number = int(sdk.ToInt64(in.VersionNumber))
	if !owned {
		// EKS keeps labels and taints in its own template's user data, and edits them without replacing a node.
		data.UserData = nil
		text, _ := json.Marshal(data) // The SDK's types always marshal.
		v.likeness = digestOf(string(text))
		return v
	}
	description, ours := strings.CutPrefix(sdk.ToString(in.VersionDescription), fingerprintPrefix)
	if !ours {
		return v
	}
	fingerprint, warm, _ := strings.Cut(description, " ")
	v.Fingerprint, v.likeness, v.Warm, v.DefaultFirewall = fingerprint, fingerprint, spec.WarmPoolState(warm), len(data.SecurityGroupIds) == 0
	for _, specification := range data.TagSpecifications {
		v.Tags = map[string]string{}
		for _, tag := range specification.Tags {
			v.Tags[sdk.ToString(tag.Key)] = sdk.ToString(tag.Value)
		}
	}
	v.userData = decoded(sdk.ToString(data.UserData))
	if found := bakedAuthorities.FindStringSubmatch(v.userData); found != nil {
		v.authorities = found[1]
	}
	return v
}

func decoded(encoded string) string {
	text, _ := base64.StdEncoding.DecodeString(encoded) // What AWS has accepted decodes.
	return string(text)
}

func digestOf(text string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))) }

// trustsAll reports whether one bundle of certificates holds all of another's. An authority that has been dropped does no harm.
func trustsAll(bundle, wanted string) bool {
	have := certificatesOf(bundle)
	return !slices.ContainsFunc(certificatesOf(wanted), func(want []byte) bool {
		return !slices.ContainsFunc(have, func(other []byte) bool { return bytes.Equal(want, other) })
	})
}

func certificatesOf(bundle string) (certificates [][]byte) {
	for block, rest := pem.Decode([]byte(decoded(bundle))); block != nil; block, rest = pem.Decode(rest) {
		certificates = append(certificates, block.Bytes)
	}
	return certificates
}
