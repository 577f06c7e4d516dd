package memory

import (
	"slices"
	"time"

	"belay/internal/policy"
)

// project is what is stored about one project.
type project struct {
	Rules []policy.Rule `json:"rules,omitempty"`
	// Manifest is its latest snapshot, from which the next can start.
	Manifest string    `json:"manifest,omitempty"`
	Scanned  time.Time `json:"scanned,omitzero"`
}

func (s *Store) project(root string) (p project, err error) {
	err = s.view(func(tx txn) error {
		p, err = get[project](tx.bucket(projectsBucket), []byte(root))
		return err
	})
	return p, err
}

func (tx txn) changeProject(root string, change func(*project)) error {
	p, err := get[project](tx.bucket(projectsBucket), []byte(root))
	if err != nil {
		return err
	}
	change(&p)
	return put(tx.bucket(projectsBucket), []byte(root), p)
}

// Manifest returns the hash of a project's latest manifest, if it has one.
func (s *Store) Manifest(root string) (string, error) {
	p, err := s.project(root)
	return p.Manifest, err
}

// SetManifest notes a project's latest manifest.
func (s *Store) SetManifest(root, hash string) error {
	return s.update(func(tx txn) error {
		return tx.changeProject(root, func(p *project) { p.Manifest, p.Scanned = hash, time.Now().UTC() })
	})
}

// Rules returns a project's standing rules.
func (s *Store) Rules(root string) ([]policy.Rule, error) {
	p, err := s.project(root)
	return p.Rules, err
}

// ChangeRules replaces a project's standing rules by what change makes of them.
func (s *Store) ChangeRules(root string, change func([]policy.Rule) []policy.Rule) error {
	return s.update(func(tx txn) error {
		return tx.changeProject(root, func(p *project) { p.Rules = change(slices.Clip(p.Rules)) })
	})
}
