package memory

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.etcd.io/bbolt"

	"belay/internal/chat"
	"belay/internal/plain"
	"belay/internal/workspace"
)

// Salvage saves what is sound in a damaged store, and says what it did. It rebuilds the
// database if need be, and stores lost content again from project files that still have it.
// Each damaged file is first copied to damaged/, from where Belay never deletes.
func (s *Store) Salvage() (report []string, err error) {
	if err := s.prepare(); err != nil {
		return nil, err
	}
	inUse := s.lockFile("blobs")
	got, err := inUse.TryLock()
	if !got {
		return nil, cmp.Or(err, errors.New("a session is at work: let it end, or cancel it, and try again"))
	}
	defer inUse.Unlock() //nolint:errcheck // it goes with the process

	originals := filepath.Join(s.dir, "damaged", time.Now().UTC().Format("2006-01-02-150405-")+newID(2))
	_, err = s.Check()
	if errors.Is(err, ErrDamaged) {
		report, err = s.rebuild(originals)
	}
	if err == nil {
		var more []string
		more, err = s.restoreContent(originals)
		report = append(report, more...)
	}
	if _, absent := os.Stat(originals); absent == nil {
		report = append(report, "The damaged originals are in "+originals+".")
	}
	return report, err
}

// keepOriginal copies a file into a folder, durably.
func keepOriginal(path, folder string) error {
	data, err := os.ReadFile(path)
	if err == nil {
		err = makeDir(folder)
	}
	if err == nil {
		err = replaceFile(filepath.Join(folder, filepath.Base(path)), data)
	}
	return err
}

// rebuild replaces the database by one that has its sound records.
func (s *Store) rebuild(originals string) (report []string, err error) {
	unlock, err := s.lock()
	if err != nil {
		return nil, err
	}
	defer unlock()
	file, err := os.ReadFile(s.path())
	if err != nil {
		return nil, err
	}
	db, older := readTrees(file)
	dropUnreadable(db)
	dropUnreadable(older)
	db.fillFrom(older)
	strays := strayMessages(file, db)
	losses := s.mendSessions(db)
	for _, kind := range [][2]string{{sessionsBucket, "whole sessions"}, {projectsBucket, "standing rules"}, {notesBucket, "notes"}, {checkpointsBucket, "checkpoints"}, {undosBucket, "undos"}} {
		if damaged, _ := db.bucket(kind[0]).count(); damaged > 0 {
			losses = append(losses, "some "+kind[1]+" may be missing or out of date")
		}
	}
	if db.damaged {
		losses = append(losses, "the last step may be missing")
	}

	if err := keepOriginal(s.path(), originals); err != nil {
		return nil, fmt.Errorf("keeping a copy of %s: %w", s.path(), err)
	}
	hasStrays := len(strays) > 0 && losses != nil
	if hasStrays {
		if err := replaceFile(filepath.Join(originals, "messages.jsonl"), strays); err != nil {
			return nil, err
		}
	}
	if err := s.create(db); err != nil {
		return nil, fmt.Errorf("rebuilding %s: %w", s.path(), err)
	}
	report = []string{fmt.Sprintf("Rebuilt the database with %s and %s.",
		plain.Count(len(db.bucket(sessionsBucket).values), "session"), plain.Count(len(db.bucket(notesBucket).values), "note"))}
	for _, loss := range losses {
		report = append(report, "Lost: "+loss+".")
	}
	if hasStrays {
		report = append(report, "Messages that could not be placed in a session are in messages.jsonl, beside the originals.")
	}
	return report, nil
}

// strayMessages returns, a line for each, the messages that are on some page of a file but
// not in the database that was read from it. A page does not say whose messages it holds.
func strayMessages(file []byte, db *tree) (lines []byte) {
	seen := map[string]bool{}
	for _, own := range db.bucket(transcriptsBucket).buckets {
		for _, data := range own.values {
			seen[string(data)] = true
		}
	}
	pageSize := uint64(os.Getpagesize())
	for id := range uint64(len(file)) / pageSize {
		page := readTree(file, pageSize, id)
		for _, key := range slices.Sorted(maps.Keys(page.values)) {
			data := page.values[key]
			if seen[string(data)] {
				continue
			}
			seen[string(data)] = true
			entry, err := decode[Entry](data)
			if err == nil && entry.Role != "" {
				lines = append(append(lines, data...), '\n')
			}
		}
	}
	return lines
}

// copyTo puts a tree's content into a bucket.
func (t *tree) copyTo(b *bbolt.Bucket) error {
	for _, key := range slices.Sorted(maps.Keys(t.values)) {
		if err := b.Put([]byte(key), t.values[key]); err != nil {
			return err
		}
	}
	for name, nested := range t.buckets {
		into, err := b.CreateBucket([]byte(name))
		if err == nil {
			err = nested.copyTo(into)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// dropUnreadable takes out of a database whatever is not a record in its right place.
func dropUnreadable(db *tree) {
	numbered := func(key string) bool { return len(key) == len(numberKey(0)) }
	meta := db.bucket(metaBucket)
	meta.damaged = meta.damaged || len(meta.buckets) > 0 || len(meta.values["key"]) == 0
	clear(meta.buckets)
	keepRecords(db.bucket(sessionsBucket), func(key string, s Session) bool { return s.ID == key })
	keepRecords(db.bucket(statesBucket), func(string, State) bool { return true })
	keepRecords(db.bucket(projectsBucket), func(string, project) bool { return true })
	keepRecords(db.bucket(notesBucket), func(key string, n Note) bool { return n.ID == key })
	for _, own := range db.bucket(transcriptsBucket).buckets {
		keepRecords(own, func(key string, e Entry) bool { return numbered(key) && e.Role != "" })
	}
	for _, own := range db.bucket(checkpointsBucket).buckets {
		keepRecords(own, func(key string, c Checkpoint) bool { return key == string(numberKey(c.Turn)) })
	}
	for _, own := range db.bucket(undosBucket).buckets {
		keepRecords(own, func(key string, _ Undo) bool { return numbered(key) })
	}
	for _, name := range sessionBuckets() {
		t := db.bucket(name)
		t.damaged = t.damaged || len(t.values) > 0
		clear(t.values)
	}
	for _, name := range append(sessionBuckets(), sessionsBucket, statesBucket) {
		t := db.bucket(name)
		before := len(t.values) + len(t.buckets)
		maps.DeleteFunc(t.values, func(id string, _ []byte) bool { return !isSessionID(id) })
		maps.DeleteFunc(t.buckets, func(id string, _ *tree) bool { return !isSessionID(id) })
		t.damaged = t.damaged || len(t.values)+len(t.buckets) < before
	}
}

// isSessionID reports whether a key could name a session, and so its lock and its log.
func isSessionID(key string) bool {
	return len(key) <= 64 && strings.Trim(key, "0123456789abcdefghijklmnopqrstuvwxyz") == ""
}

// keepRecords leaves in a bucket only the values that are of a type and pass a test.
func keepRecords[T any](t *tree, valid func(key string, record T) bool) {
	before := len(t.values)
	maps.DeleteFunc(t.values, func(key string, data []byte) bool {
		record, err := decode[T](data)
		return err != nil || !valid(key, record)
	})
	t.damaged = t.damaged || len(t.values) < before || len(t.buckets) > 0
	clear(t.buckets)
}

func (t *tree) set(key string, record any) {
	t.values[key], _ = json.Marshal(record) // Records are plain data.
}

// mendSessions gives each session of which anything is left all the records that it must
// have, and says what was missing.
func (s *Store) mendSessions(db *tree) (losses []string) {
	sessions, states := db.bucket(sessionsBucket), db.bucket(statesBucket)
	ids := slices.Concat(slices.Collect(maps.Keys(sessions.values)), slices.Collect(maps.Keys(states.values)))
	for _, name := range sessionBuckets() {
		ids = slices.AppendSeq(ids, maps.Keys(db.bucket(name).buckets))
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		lose := func(what string) { losses = append(losses, fmt.Sprintf("session %.8s lacks %s", id, what)) }
		for _, name := range sessionBuckets() {
			if db.bucket(name).buckets[id] == nil {
				lose("its " + name)
			}
			db.bucket(name).bucket(id)
		}
		session, _ := decode[Session](sessions.values[id])
		if session.ID == "" {
			now := time.Now().UTC()
			session = Session{ID: id, Project: s.projectInAuditLog(id), Title: "Salvaged session", Created: now, Updated: now}
			lose("its title and counters")
		}
		lost := mendTranscript(db.bucket(transcriptsBucket).bucket(id), &session)
		if lost > 0 {
			lose(plain.Count(lost, "message"))
		}
		for _, data := range db.bucket(checkpointsBucket).bucket(id).values {
			c, _ := decode[Checkpoint](data)
			session.Turns = max(session.Turns, c.Turn)
		}
		sessions.set(id, session)

		state, _ := decode[State](states.values[id])
		if states.values[id] == nil {
			state = State{Tainted: true, HasRead: true} // What the model has read is not known, so the policy assumes the worst.
			lose("its plan and rules")
		}
		if max(state.Context.From, state.Context.Cleared) > session.Messages {
			state.Context = Context{}
		}
		states.set(id, state)
	}
	return losses
}

// projectInAuditLog returns the project that a session's log names, if any.
func (s *Store) projectInAuditLog(id string) string {
	file, err := os.Open(filepath.Join(s.dir, "audit", id+".jsonl"))
	if err != nil {
		return ""
	}
	defer file.Close()
	var first struct{ Project string }
	for lines := bufio.NewScanner(file); first.Project == "" && lines.Scan(); {
		_ = json.Unmarshal(lines.Bytes(), &first) // A line that is unreadable names no project.
	}
	return first.Project
}

// mendTranscript puts a note in the place of each lost message, so that the others keep their
// numbers. A step that lost a part leaves the conversation, as servers refuse a call without its
// result. It returns the number of lost messages.
func mendTranscript(t *tree, session *Session) (lost int) {
	// A number that is far beyond the others is itself damaged.
	const mostLost = 100_000
	count := min(max(session.Messages, 0), len(t.values)+mostLost)
	for key := range t.values {
		if n := binary.BigEndian.Uint64([]byte(key)); n < uint64(max(count, len(t.values))+mostLost/100) {
			count = max(count, int(n)+1)
		} else {
			delete(t.values, key)
		}
	}
	entries, turn := make([]Entry, count), 1
	for i := range entries {
		entries[i], _ = decode[Entry](t.values[string(numberKey(i))])
		if entries[i].Role == "" {
			entries[i] = Entry{Turn: turn, Message: chat.Message{Role: chat.User, Text: "[A message was lost here, as the store was damaged.]"}}
			lost++
		}
		turn = entries[i].Turn
		session.Turns = max(session.Turns, turn)
	}
	session.Messages = count
	if lost == 0 {
		return 0
	}
	for i := 0; i < count; {
		// A step is a message and the results that it calls for. Any other result has lost its call.
		end := min(count, i+1+len(entries[i].Calls))
		lacksResult := slices.ContainsFunc(entries[i+1:end], func(e Entry) bool { return e.Role != chat.Result })
		if lacksResult || entries[i].Role == chat.Result {
			end = i + 1
			entries[i].Rewound = true
		}
		for ; i < end; i++ {
			t.set(string(numberKey(i)), entries[i])
		}
	}
	return lost
}

// restoreContent stores lost content again from the files that have it, and notes the rest as known.
func (s *Store) restoreContent(originals string) (report []string, err error) {
	losses, err := s.findLosses()
	if err != nil || losses == nil {
		return nil, err
	}
	blobs, lost := s.Blobs(), map[digest]bool{}
	for _, loss := range losses {
		if !loss.Known {
			maps.Copy(lost, loss.blobs)
		}
	}
	if err := blobs.keepOriginals(lost, originals); err != nil {
		return nil, fmt.Errorf("keeping a copy of damaged content: %w", err)
	}
	restored := 0
	for _, loss := range losses {
		ws := workspace.New([]string{loss.ref.project}, nil)
		for _, c := range loss.ref.changes {
			before, _ := parseHash(c.Before.Hash)
			after, _ := parseHash(c.After.Hash)
			if !loss.blobs[before] && !loss.blobs[after] {
				continue
			}
			file, err := ws.ReadDisk(c.Path)
			d := digest(sha256.Sum256(file.Bytes()))
			if err != nil || !loss.blobs[d] || blobs.Has(d.String()) {
				continue
			}
			if _, err := blobs.Put(file.Bytes()); err != nil {
				return nil, err
			}
			restored++
		}
	}
	if err := blobs.Sync(); err != nil {
		return nil, err
	}
	if restored > 0 {
		report = append(report, "Stored the content of "+plain.Count(restored, "file")+" again, from the project.")
	}

	losses, err = s.findLosses()
	if err != nil {
		return report, err
	}
	var known []string
	return report, s.update(func(tx txn) error {
		for _, loss := range losses {
			if loss.ref.session == "" { // The project's next turn takes a new snapshot.
				if err := loss.ref.drop(tx); err != nil {
					return err
				}
				continue
			}
			for d := range loss.blobs {
				known = append(known, d.String())
			}
		}
		return tx.bucket(metaBucket).Put([]byte(lostKey), []byte(strings.Join(known, " ")))
	})
}

// keepOriginals copies into a folder the files that hold some blobs.
func (b *Blobs) keepOriginals(digests map[digest]bool, folder string) error {
	_ = b.packs.refresh() // A pack that cannot be read cannot be copied, and no sweep runs while there is one.
	paths := map[string]bool{}
	for d := range digests {
		paths[b.loosePath(d)] = true
		for _, entry := range b.packs.copiesOf(d) {
			paths[entry.pack.path] = true
		}
	}
	for path := range paths {
		err := keepOriginal(path, folder)
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}
