package aws_test

import (
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/internal/provider/aws"
	"github.com/nodetide/nodetide/test/awssim"
)

// isolate leaves the SDK nothing to find but the simulator. The keys must be static ones: to assume
// a role, the SDK ignores AWS_ENDPOINT_URL and calls the real STS.
func (f *fixture) isolate() {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			f.Setenv(name, "")
		}
	}
	for name, value := range map[string]string{
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": *f.settings.BaseEndpoint,
		"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		f.Setenv(name, value)
	}
}

func TestConnectChoosesARegion(t *testing.T) {
	f := newFixture(t)
	f.isolate()
	_, err := aws.Connect(t.Context(), "")
	require.ErrorContains(t, err, "AWS_REGION")

	for given, inEnvironment := range map[string]string{"": region, region: "eu-west-1"} {
		t.Setenv("AWS_REGION", inEnvironment)
		f.cloud, err = aws.Connect(t.Context(), given)
		require.NoError(t, err)
		facts := f.read(workers())
		assert.Equal(t, region, facts.Region)
		assert.Equal(t, awssim.Account, facts.Account)
	}
}

func TestARefusedRoleIsNotBlamedOnTheAction(t *testing.T) {
	f := newFixture(t)
	settings := f.settings
	settings.Credentials = stscreds.NewAssumeRoleProvider(sts.NewFromConfig(f.settings), "arn:aws:iam::123456789012:role/nodetide")
	cloud := aws.New(clientsFor(settings), region, f.clock.now)
	require.ErrorContains(t, cloud.Refresh(t.Context(), workers()), "getting credentials for sts:GetCallerIdentity")
}
