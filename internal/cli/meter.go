package cli

import (
	"fmt"
	"io"
	"sync"
	"time"
)

// A meter shows, on one line of a terminal, work that has taken over a second.
type meter struct {
	out     io.Writer
	started time.Time

	mutex       sync.Mutex
	label       string
	done, total int
	timer       *time.Timer
	shown       bool
}

func (a *app) meter(label string) *meter {
	m := &meter{out: a.stderr, started: time.Now(), label: label}
	if a.watched {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		m.timer = time.AfterFunc(time.Second, m.show)
	}
	return m
}

const clearLine = "\r\x1b[K"

func (m *meter) show() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.timer == nil {
		return
	}
	count := ""
	if m.total > 0 {
		count = fmt.Sprintf(" %d of %d", m.done, m.total)
	}
	_, _ = fmt.Fprintf(m.out, "%s%s%s (%.0f s)", clearLine, m.label, count, time.Since(m.started).Seconds()) // nobody could be told
	m.shown = true
	m.timer.Reset(100 * time.Millisecond)
}

func (m *meter) count(done, total int) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.done, m.total = done, total
}

func (m *meter) stage(label string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.label, m.total = label, 0
}

func (m *meter) stop() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.timer = nil; m.shown {
		_, _ = io.WriteString(m.out, clearLine)
	}
}
