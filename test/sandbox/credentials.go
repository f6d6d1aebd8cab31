package sandbox

import (
	"context"
	"crypto/rand"
	_ "embed"
	"fmt"
	"net"
	"os"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Files in the sandbox's folder, which is also the working directory of its processes.
const (
	adminKubeconfigFile     = "kubeconfig"
	componentKubeconfigFile = "component.kubeconfig"
	servingCertFile         = "serving.crt"
	servingKeyFile          = "serving.key"
	signingKeyFile          = "service-accounts.key"
	tokensFile              = "tokens.csv"
	auditPolicyFile         = "audit-policy.yaml"
	auditLogFile            = "audit.log"
	stagesFile              = "stages.yaml"
	googleCredentialsFile   = "google-credentials.json"
	awsConfigFile           = "aws-config"
	awsCredentialsFile      = "aws-credentials"
)

const clientQPS = 2000

//go:embed audit-policy.yaml
var auditPolicy []byte

// configure writes every file that the processes read, and makes the clients.
func (s *Sandbox) configure() error {
	certificate, key, err := cert.GenerateSelfSignedCertKey("localhost", []net.IP{net.ParseIP(loopback)}, nil)
	if err != nil {
		return err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	stages, err := kwokStages(s.options)
	if err != nil {
		return err
	}
	adminToken, componentToken := rand.Text(), rand.Text()
	tokens := adminToken + ",admin,admin,system:masters\n" +
		componentToken + `,component,component,"system:masters,sandbox:components"` + "\n"
	for name, content := range map[string][]byte{
		servingCertFile: certificate, servingKeyFile: key, signingKeyFile: signingKey, tokensFile: []byte(tokens),
		auditPolicyFile: auditPolicy, auditLogFile: nil, stagesFile: stages, awsConfigFile: nil, awsCredentialsFile: nil,
	} {
		if err := os.WriteFile(s.path(name), content, 0o600); err != nil {
			return err
		}
	}

	s.Kubeconfig = s.path(adminKubeconfigFile)
	s.Config = &rest.Config{
		Host: "https://" + address(s.ports.apiServer), TLSClientConfig: rest.TLSClientConfig{CAData: certificate},
		BearerToken: adminToken, QPS: clientQPS, Burst: clientQPS,
	}
	s.Client, err = s.enrol(s.Kubeconfig, adminToken)
	if err != nil {
		return err
	}
	s.component, err = s.enrol(s.path(componentKubeconfigFile), componentToken)
	return err
}

func (s *Sandbox) enrol(kubeconfig, token string) (*kubernetes.Clientset, error) {
	if err := s.writeKubeconfig(kubeconfig, token, metav1.NamespaceDefault); err != nil {
		return nil, err
	}
	config := rest.CopyConfig(s.Config)
	config.BearerToken, config.UserAgent = token, UserAgent
	return kubernetes.NewForConfig(config)
}

// ServiceAccountKubeconfig writes a kubeconfig with just the rights of an existing ServiceAccount, and returns its path.
func (s *Sandbox) ServiceAccountKubeconfig(ctx context.Context, namespace, name string) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))}}
	issued, err := s.component.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, name, request, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("requesting a token for ServiceAccount %s/%s: %w", namespace, name, err)
	}
	path := s.path(namespace + "_" + name + ".kubeconfig")
	return path, s.writeKubeconfig(path, issued.Status.Token, namespace)
}

func (s *Sandbox) writeKubeconfig(path, token, namespace string) error {
	const name = "sandbox"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: s.Config.Host, CertificateAuthorityData: s.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	}, path)
}
