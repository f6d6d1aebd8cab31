package spec

import (
	"io/fs"
	"net/netip"
	"regexp"
	"strings"

	"github.com/nodetide/nodetide/internal/calendar"
)

// A format is a form of text. Its pattern goes into the schemas, so it keeps to
// what Go and JavaScript read alike; valid checks what a pattern cannot.
type format struct {
	noun, cure string
	pattern    *regexp.Regexp
	valid      func(string) bool
}

const (
	dnsLabel  = `[a-z0-9]([-a-z0-9]*[a-z0-9])?`
	dnsName   = dnsLabel + `(\.` + dnsLabel + `)*`
	labelName = `[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?`
	quantity  = `[0-9]+(\.[0-9]+)?(m|k|[MGTPE]|[KMGTPE]i)?`
	userName  = `[A-Za-z0-9_][-A-Za-z0-9_.]*`
	iamName   = `[-A-Za-z0-9_+=,.@/]+`
	iamARN    = `arn:aws[-a-z]*:iam::[0-9]{12}:`
	parameter = `ssm:(/([-A-Za-z0-9_.]|\{version\})+)+(:[-A-Za-z0-9_.]+)?`
	noControl = `[^\x00-\x1f\x7f]`
)

var formats = map[string]*format{
	"line":           newFormat("one line of text", "write some text with no line break", noControl+`+`, nil),
	"name":           newFormat("a name", "use up to 63 lower-case letters, digits, hyphens and dots, with a letter or digit at each end", dnsName, atMost(63)),
	"namespace":      newFormat("a namespace", "use up to 63 lower-case letters, digits and hyphens", dnsLabel, atMost(63)),
	"namespacedName": newFormat("a namespace and a name", "write it like kube-system/aws-node", dnsLabel+`/`+dnsName, nil),
	"labelKey":       newFormat("a label key", "write it like pool or example.com/pool, with up to 63 characters after the slash", `(`+dnsName+`/)?`+labelName, validLabelKey),
	"labelValue":     newFormat("a label value", "use up to 63 letters, digits, hyphens, underscores and dots, with a letter or digit at each end", `(`+labelName+`)?`, atMost(63)),
	"uid":            newFormat("a UID", "use the output of: kubectl get namespace kube-system -o jsonpath={.metadata.uid}", `[-0-9A-Za-z]+`, atMost(63)),
	"timeZone":       newFormat("a time zone", "use an IANA name such as Europe/Berlin or UTC", `[A-Z][-+A-Za-z0-9_/]*`, validZone),
	"quantity":       newFormat("a quantity", "write it like 250m, 512Mi or 1Gi", quantity, nil),
	"threshold":      newFormat("a quantity or a percentage", "write it like 200Mi or 10%", quantity+`|(100|[0-9]{1,2}(\.[0-9]+)?)%`, nil),
	"version":        newFormat("a Kubernetes version", "write it like 1.34", `1\.[0-9]{2,}`, nil),
	"clusterVersion": newFormat("a Kubernetes version", "write it like \"1.35\" on EKS or 1.34.3 on kubeadm, with no v", `1\.[1-9][0-9]{1,2}(\.(0|[1-9][0-9]{0,2}))?`, nil),
	"addonVersion":   newFormat("an add-on's version", "write default, or a version like v1.20.4-eksbuild.2", DefaultAddon+`|v[0-9][-+.0-9A-Za-z]*`, atMost(100)),
	"jsonPath":       newFormat("a JSONPath", "write it like .status.phase", `\$?\.[^{}\n]+|\{\$?\.[^{}\n]+\}`, balanced),

	"host":           newFormat("a host name or an IP address", "write it like api.example.com or 192.0.2.1, with no scheme or port", `[0-9A-Za-z:][-0-9A-Za-z.:]*`, validHost),
	"jumpHost":       newFormat("an SSH host", "write it like admin@bastion.example.com:22", `(`+userName+`@)?([0-9A-Za-z][-0-9A-Za-z.]*|\[[0-9A-Fa-f:]+\])(:[0-9]{1,5})?`, nil),
	"user":           newFormat("a user name", "use letters, digits, hyphens, underscores and dots", userName, nil),
	"cidr":           newFormat("a network", "write its first address and its prefix length, like 10.0.0.0/16", `[0-9A-Fa-f.:]+/[0-9]+`, validCIDR),
	"urlPath":        newFormat("the path of a URL", "write it like /healthz", `/[-A-Za-z0-9_.~/?=&%]*`, atMost(1024)),
	"repositoryPath": newFormat("a path inside the repository", "write it from the root, like playbooks/tune.yaml", `[A-Za-z0-9_.][-A-Za-z0-9_./]*`, fs.ValidPath),
	"absolutePath":   newFormat("an absolute path", "write it like /var/run/reboot-required", `/`+noControl+`+`, atMost(4096)),
	"conditionType":  newFormat("the type of a condition", "write it like KernelDeadlock", `(`+dnsName+`/)?`+labelName, nil),
	"variable":       newFormat("a variable's name", "use letters, digits and underscores", `[A-Za-z_][A-Za-z0-9_]*`, nil),
	"hostPattern":    newFormat("a pattern of hosts", "write it like front or workers:!edge", `[A-Za-z0-9_*!][-A-Za-z0-9_.*:,!&]*`, nil),

	"region":          newFormat("an AWS region", "write it like eu-west-1", `[a-z]{2,}(-[a-z]+)+-[0-9]+`, nil),
	"accountID":       newFormat("an AWS account ID", "write all 12 digits, leading zeros too", `[0-9]{12}`, nil),
	"awsName":         newFormat("an AWS name", "use up to 100 letters, digits, hyphens, underscores and dots", userName, atMost(100)),
	"queue":           newFormat("the name or URL of a queue", "write it like nodetide-staging", `[-A-Za-z0-9_.]+|https?://[!-~]+`, nil),
	"subnet":          newFormat("a subnet ID", "write it like subnet-0a1b2c3d", `subnet-[-0-9a-z]+`, nil),
	"securityGroup":   newFormat("a security group ID", "write it like sg-0a1b2c3d", `sg-[-0-9a-z]+`, nil),
	"snapshot":        newFormat("a snapshot ID", "write it like snap-0a1b2c3d", `snap-[-0-9a-z]+`, nil),
	"image":           newFormat("an image", "write an ID like ami-0a1b2c3d, or a parameter like ssm:/path/to/image_id", `ami-[-0-9a-z]+|`+parameter, nil),
	"imageParameter":  newFormat("a parameter", "write it like ssm:/path/to/image_id", parameter, nil),
	"instanceType":    newFormat("an instance type", "write it like m7i.large", `[a-z][-a-z0-9]*\.[-a-z0-9]+`, nil),
	"instanceProfile": newFormat("an instance profile", "write its name or its ARN", `(`+iamARN+`instance-profile/)?`+iamName, nil),
	"roleARN":         newFormat("the ARN of an IAM role", "write it like arn:aws:iam::012345678901:role/nodes", iamARN+`role/`+iamName, nil),
	"arn":             newFormat("an ARN", "write it like arn:aws:sqs:eu-west-1:012345678901:hooks", `arn:aws[-a-z]*:[!-~]+`, nil),
	"amiType":         newFormat("an EKS AMI type", "write it like AL2023_x86_64_STANDARD", `[A-Z][A-Za-z0-9_]+`, nil),
	"release":         newFormat("an EKS release version", "write it like 1.34.1-20260101", `[0-9][-0-9A-Za-z.]+`, nil),
	"device":          newFormat("a device name", "write it like /dev/xvda", `(/dev/)?[a-z][a-z0-9]+`, nil),
	"price":           newFormat("a price", "write dollars an hour, like 0.12", `[0-9]+(\.[0-9]+)?`, nil),
	"zoneID":          newFormat("a hosted zone ID", "write it like Z0123456789ABC", `[A-Z0-9]+`, atMost(32)),
	"machineType":     newFormat("a machine type", "write it like m7i.large or, on GKE, e2-small", `[a-z][-a-z0-9]*[-.][-a-z0-9]+`, nil),
	"project":         newFormat("a project ID", "write the ID, like example-dev, and not the name or number", `([-.a-z0-9]+:)?[a-z][-a-z0-9]{4,28}[a-z0-9]`, nil),
	"location":        newFormat("a region or zone of Google Cloud", "write it like europe-west1 or europe-west1-b", `[a-z]+(-[a-z]+)+[0-9]+(-[a-z])?`, nil),
	"gkeName":         newFormat("a name in GKE", "use up to 40 lower-case letters, digits and hyphens, beginning with a letter", `[a-z]([-a-z0-9]{0,38}[a-z0-9])?`, nil),
	"serviceAccount":  newFormat("a service account's address", "write it like wake@example-dev.iam.gserviceaccount.com", `[-a-z0-9]+@[-.a-z0-9]+\.gserviceaccount\.com`, nil),
	"tagKey":          newFormat("a tag key of your own", "use up to 128 characters, and begin with neither aws: nor "+apiGroup+"/", noControl+`+`, validTagKey),
	"tagValue":        newFormat("a tag value", "use up to 256 characters on one line", noControl+`*`, atMost(256)),
}

func newFormat(noun, cure, pattern string, valid func(string) bool) *format {
	return &format{noun: noun, cure: cure, pattern: regexp.MustCompile(`^(` + pattern + `)$`), valid: valid}
}

// accepts takes any text if f is nil.
func (f *format) accepts(text string) bool {
	return f == nil || (f.pattern.MatchString(text) && (f.valid == nil || f.valid(text)))
}

func atMost(length int) func(string) bool {
	return func(text string) bool { return len([]rune(text)) <= length }
}

func validLabelKey(key string) bool {
	slash := strings.IndexByte(key, '/')
	return slash <= 253 && len(key)-slash-1 <= 63
}

func validTagKey(key string) bool {
	return atMost(128)(key) && !strings.HasPrefix(strings.ToLower(key), "aws:") && !strings.HasPrefix(key, apiGroup+"/")
}

func validZone(name string) bool {
	_, err := calendar.Zone(name)
	return err == nil
}

var hostName = regexp.MustCompile(`(?i)^` + dnsName + `$`)

func validHost(host string) bool {
	return isIP(host) || (len(host) <= 253 && hostName.MatchString(host) && strings.Trim(host, "0123456789.") != "")
}

func isIP(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

func validCIDR(text string) bool {
	prefix, err := netip.ParsePrefix(text)
	return err == nil && prefix == prefix.Masked()
}

func balanced(text string) bool {
	return strings.Count(text, "[") == strings.Count(text, "]") && strings.Count(text, "(") == strings.Count(text, ")")
}
