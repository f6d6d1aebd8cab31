package annotate

import (
	"encoding/json"
	"io"
	"net/url"
	"strings"
)

type sarifLog struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver sarifDriver `json:"driver"`
	} `json:"tool"`
	ColumnKind string        `json:"columnKind"`
	Results    []sarifResult `json:"results"`
}

type sarifDriver struct {
	Name    string      `json:"name"`
	Version string      `json:"version"`
	Rules   []sarifRule `json:"rules"`
}

type sarifRule struct {
	ID               string    `json:"id"`
	ShortDescription sarifText `json:"shortDescription"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifResult struct {
	RuleID    string          `json:"ruleId"`
	Level     string          `json:"level"`
	Message   sarifText       `json:"message"`
	Locations []sarifLocation `json:"locations"`
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine   int `json:"startLine"`
			StartColumn int `json:"startColumn"`
		} `json:"region"`
	} `json:"physicalLocation"`
}

// In a message, square brackets mark a link and braces a placeholder.
var escapeSARIF = strings.NewReplacer("[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

// SARIF writes a log of version 2.1.0. With no findings it has an empty list of results, which clears earlier alerts.
func SARIF(out io.Writer, toolVersion string, findings []Finding) error {
	run := sarifRun{ColumnKind: "unicodeCodePoints", Results: []sarifResult{}}
	run.Tool.Driver = sarifDriver{Name: "nodetide", Version: toolVersion, Rules: []sarifRule{
		{"manifest-error", sarifText{"The source is not valid"}},
		{"manifest-warning", sarifText{"This is valid, but probably not meant"}},
	}}
	for _, f := range findings {
		var at sarifLocation
		at.Physical.Artifact.URI = (&url.URL{Path: f.File}).String()
		at.Physical.Region.StartLine, at.Physical.Region.StartColumn = max(f.Line, 1), max(f.Column, 1)
		run.Results = append(run.Results, sarifResult{
			RuleID: "manifest-" + f.level(), Level: f.level(), Message: sarifText{escapeSARIF.Replace(f.Message)}, Locations: []sarifLocation{at},
		})
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}})
}
