package acp

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"belay/internal/config"
	"belay/internal/plain"
)

// Config options are the pickers that a client shows with a thread. Each has the name of
// its setting.
const (
	optionMode   sdk.SessionConfigId = "mode"
	optionModel  sdk.SessionConfigId = "model"
	optionEffort sdk.SessionConfigId = "reasoning-effort"
)

const (
	// providerPrefix marks a value of the model's picker that is one of the user's providers.
	providerPrefix = "providers."
	// noModel is what that picker shows while there is no model.
	noModel = "none"
	// defaultEffort leaves the effort to the model's server.
	defaultEffort = "default"
)

func (s *server) SetSessionConfigOption(ctx context.Context, p sdk.SetSessionConfigOptionRequest) (_ sdk.SetSessionConfigOptionResponse, err error) {
	defer finishRequest(&err)
	if p.ValueId == nil {
		return sdk.SetSessionConfigOptionResponse{}, config.Errorf("value must be a string, as no option is a boolean")
	}
	open, err := s.session(p.ValueId.SessionId)
	if err == nil {
		err = open.setOption(ctx, p.ValueId.ConfigId, string(p.ValueId.Value))
	}
	if err != nil {
		return sdk.SetSessionConfigOptionResponse{}, err
	}
	return sdk.SetSessionConfigOptionResponse{ConfigOptions: open.optionsForResponse()}, nil
}

func (s *session) setOption(ctx context.Context, id sdk.SessionConfigId, value string) (err error) {
	s.mu.Lock()
	options := s.options()
	s.mu.Unlock()
	if err := checkOffered(options, id, value); err != nil {
		return err
	}

	provider, isProvider := strings.CutPrefix(value, providerPrefix)
	switch current := s.agent.Current(); {
	case id == optionMode:
		return s.setMode(value)
	case id == optionEffort && value == defaultEffort:
		err = current.SetEffort("")
	case id == optionEffort:
		err = current.SetEffort(value)
	case isProvider:
		_, err = current.SetModel(ctx, provider, "")
	case value != noModel:
		_, err = current.SetModel(ctx, "", value)
	}
	if err == nil {
		s.refreshModel(ctx)
	}
	return err
}

func checkOffered(options []sdk.SessionConfigOption, id sdk.SessionConfigId, value string) error {
	var ids []string
	for _, option := range options {
		switch {
		case option.Select.Id != id:
			ids = append(ids, string(option.Select.Id))
		case hasOption(*option.Select.Options.Ungrouped, value):
			return nil
		default:
			return config.Errorf("%q is not among the values of the option %s", value, id)
		}
	}
	return config.Errorf("there is no option %q; choose one of %s", id, strings.Join(ids, ", "))
}

// optionsForResponse returns the options, which the caller must send to the client.
func (s *session) optionsForResponse() []sdk.SessionConfigOption {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shownOptions = s.options()
	return s.shownOptions
}

// showOptions sends the options if they have changed.
func (s *session) showOptions() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if options := s.options(); !reflect.DeepEqual(options, s.shownOptions) {
		s.shownOptions = options
		s.update(sdk.SessionUpdate{ConfigOptionUpdate: &sdk.SessionConfigOptionUpdate{ConfigOptions: options}})
	}
}

// options returns the pickers, the most important first. The caller holds mu.
func (s *session) options() []sdk.SessionConfigOption {
	options := []sdk.SessionConfigOption{modePicker(s.mode)}
	if s.model.found != nil {
		options = append(options, s.model.picker())
	}
	return append(options, s.model.effortPicker())
}

type optionList = sdk.SessionConfigSelectOptionsUngrouped

func modePicker(current string) sdk.SessionConfigOption {
	var all optionList
	for _, mode := range availableModes() {
		all = append(all, sdk.SessionConfigSelectOption{Value: sdk.SessionConfigValueId(mode.Id), Name: mode.Name, Description: mode.Description})
	}
	return picker(optionMode, "Mode", sdk.SessionConfigOptionCategoryMode, current, all)
}

func (m modelState) picker() sdk.SessionConfigOption {
	var all optionList
	if m.found.Name == "" {
		all = withOption(all, noModel, "No model")
		all[0].Description = new(plain.Line(m.found.Fault))
	}
	for _, name := range slices.Concat(m.found.Models, []string{m.found.Name}) {
		all = withOption(all, name, name)
	}
	for _, name := range m.found.Providers {
		all = withOption(all, providerPrefix+name, "Provider: "+name)
	}
	return picker(optionModel, "Model", sdk.SessionConfigOptionCategoryModel, cmp.Or(m.found.Name, noModel), all)
}

func (m modelState) effortPicker() sdk.SessionConfigOption {
	var all optionList
	for _, level := range slices.Concat([]string{defaultEffort, "low", "medium", "high"}, m.efforts) {
		all = withOption(all, level, level)
	}
	return picker(optionEffort, "Reasoning effort", sdk.SessionConfigOptionCategoryThoughtLevel, cmp.Or(m.effort, defaultEffort), all)
}

func picker(id sdk.SessionConfigId, name string, category sdk.SessionConfigOptionCategory, current string, all optionList) sdk.SessionConfigOption {
	return sdk.SessionConfigOption{Select: &sdk.SessionConfigOptionSelect{
		Type: "select", Id: id, Name: name, Category: &category,
		CurrentValue: sdk.SessionConfigValueId(current), Options: sdk.SessionConfigSelectOptions{Ungrouped: &all},
	}}
}

// withOption adds a value, unless it is empty or there already.
func withOption(all optionList, value, name string) optionList {
	if value == "" || hasOption(all, value) {
		return all
	}
	return append(all, sdk.SessionConfigSelectOption{Value: sdk.SessionConfigValueId(value), Name: plain.Line(name)})
}

func hasOption(all optionList, value string) bool {
	return slices.ContainsFunc(all, func(o sdk.SessionConfigSelectOption) bool { return string(o.Value) == value })
}
