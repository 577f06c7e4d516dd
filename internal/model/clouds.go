package model

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	aws "github.com/aws/smithy-go/aws-http-auth/credentials"
	"github.com/aws/smithy-go/aws-http-auth/sigv4"
)

// The clouds. Each is used only when the user names it, as its credentials serve much else.
// Where no variable holds them, the cloud's own tool prints them. That tool knows every
// way to sign in, and the libraries that do the same would add megabytes.
const (
	azure   providerID = "azure"
	bedrock providerID = "bedrock"
	vertex  providerID = "vertex"
)

// A cloud makes an endpoint from the user's account.
type cloud struct {
	id       providerID
	keyEnv   string // if it takes a plain key
	endpoint func(o Options, keyEnv string) (endpoint, error)
}

func clouds() []cloud {
	return []cloud{
		{azure, "AZURE_OPENAI_API_KEY", azureEndpoint},
		{bedrock, "AWS_BEARER_TOKEN_BEDROCK", bedrockEndpoint},
		{vertex, "", vertexEndpoint},
	}
}

func azureEndpoint(o Options, keyEnv string) (endpoint, error) {
	e, err := parseEndpoint(o.env("AZURE_OPENAI_ENDPOINT"))
	if err != nil {
		return e, errors.New("azure needs AZURE_OPENAI_ENDPOINT, such as https://NAME.openai.azure.com")
	}
	if o.Model == "" {
		return e, errors.New("azure needs --model, with the name of a deployment")
	}
	e.base.Path, e.base.RawQuery, e.provider = "/openai/v1", "", provider{id: azure, api: responsesName}
	if familyOf(o.Model).maker == anthropic || o.API == anthropicName {
		e.base.Host = strings.Replace(e.base.Host, ".openai.azure.com", ".services.ai.azure.com", 1)
		e.base.Path, e.provider.api = "/anthropic/v1", anthropicName
	}
	if o.env(keyEnv) != "" {
		return e.withKeyIn(o, keyEnv), nil
	}
	return e.withKeyFrom(o, "az (as "+keyEnv+" is not set)",
		"az account get-access-token --resource https://cognitiveservices.azure.com --query accessToken --output tsv"), nil
}

func bedrockEndpoint(o Options, keyEnv string) (endpoint, error) {
	region := cmp.Or(o.env("AWS_REGION"), o.env("AWS_DEFAULT_REGION"), "us-east-1")
	if !isRegion(region) {
		return endpoint{}, fmt.Errorf("AWS_REGION is %q, and must be a region such as eu-west-1", region)
	}
	e, err := parseEndpoint("https://bedrock-runtime." + region + ".amazonaws.com/anthropic/v1")
	e.provider = provider{id: bedrock, api: anthropicName, model: "global.anthropic.claude-sonnet-4-6"}
	if o.env(keyEnv) != "" {
		return e.withKeyIn(o, keyEnv), err
	}
	e.aws = &awsSigner{region: region, fixed: aws.Credentials{
		AccessKeyID: o.env("AWS_ACCESS_KEY_ID"), SecretAccessKey: o.env("AWS_SECRET_ACCESS_KEY"), SessionToken: o.env("AWS_SESSION_TOKEN"),
	}}
	if e.aws.fixed.AccessKeyID == "" {
		name := "aws (as neither " + keyEnv + " nor AWS_ACCESS_KEY_ID is set)"
		e.aws.command = &keyCommand{name: name, line: "aws configure export-credentials --format process", run: o.Run}
	}
	e.keyFix = "check your AWS credentials, and that they may invoke this model in " + region
	return e, err
}

func vertexEndpoint(o Options, keyEnv string) (endpoint, error) {
	project := cmp.Or(o.env("ANTHROPIC_VERTEX_PROJECT_ID"), o.env("GOOGLE_CLOUD_PROJECT"))
	region := cmp.Or(o.env("CLOUD_ML_REGION"), o.env("GOOGLE_CLOUD_LOCATION"), "global")
	host := region + "-aiplatform.googleapis.com"
	switch {
	case project == "":
		return endpoint{}, errors.New("vertex needs GOOGLE_CLOUD_PROJECT, with the id of a project")
	case !isRegion(region):
		return endpoint{}, fmt.Errorf("the location of vertex is %q, and must be global or a region such as europe-west1", region)
	case region == "global":
		host = "aiplatform.googleapis.com"
	case region == "us" || region == "eu":
		host = "aiplatform." + region + ".rep.googleapis.com"
	}
	e, err := parseEndpoint("https://" + host + "/v1/projects/" + url.PathEscape(project) + "/locations/" + region)
	if err != nil {
		return e, err
	}
	e.provider = provider{id: vertex, api: anthropicName, model: "claude-sonnet-4-6"}
	if o.Model != "" && familyOf(o.Model).maker != anthropic {
		e.base, e.provider = e.base.JoinPath("endpoints/openapi"), provider{id: vertex, quirks: needsSignature | plainSchemas | noCacheKey}
	}
	if o.env(keyEnv) != "" {
		return e.withKeyIn(o, keyEnv), nil
	}
	return e.withKeyFrom(o, "gcloud", "gcloud auth application-default print-access-token"), nil
}

// isRegion keeps a variable from turning a cloud's host into another.
func isRegion(name string) bool {
	return strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

// isCloud reports whether p is one of the clouds. None lists the models that an account can use.
func (p provider) isCloud() bool { return p.id == azure || p.id == bedrock || p.id == vertex }

// makersName returns the name that a cloud's model has at its maker.
func makersName(model string) string {
	decoration := regexp.MustCompile(`^([\w-]+\.)?anthropic\.|^google/|-v\d(:\d)?$`)
	return strings.Replace(decoration.ReplaceAllString(model, ""), "@", "-", 1)
}

// An awsSigner signs requests to Bedrock.
type awsSigner struct {
	region  string
	fixed   aws.Credentials
	command *keyCommand // if set, it prints the credentials as JSON
}

func (s *awsSigner) sign(req *http.Request, body []byte) error {
	if s.command != nil {
		if _, err := s.command.output(req.Context()); err != nil {
			return err
		}
	}
	hash := sha256.Sum256(body)
	return sigv4.New().SignRequest(&sigv4.SignRequestInput{Request: req, PayloadHash: hash[:], Credentials: s.current(), Service: "bedrock", Region: s.region})
}

func (s *awsSigner) current() aws.Credentials {
	current := s.fixed
	_ = json.Unmarshal([]byte(s.command.latest()), &current) // Without them, Bedrock refuses the request and says why.
	return current
}

// secrets returns what must not be shown. A nil signer has nothing.
func (s *awsSigner) secrets() []string {
	if s == nil {
		return nil
	}
	return []string{s.current().SecretAccessKey, s.current().SessionToken}
}
