package prompt

import (
	"cmp"
	"fmt"
	"time"

	"github.com/kernelframe/kernelframe"
)

// lifetime is how long a request asks for its history to be cached.
type lifetime uint8

const (
	unmarked lifetime = iota
	usual
	anHour
)

// usualRun is how many turns a cache is taken to stay warm, until a conversation shows its own habit.
const usualRun = 50

// outlook is what the provider's cache is expected to do.
type outlook struct {
	kernelframe.Prices          // of a stored token at each later turn, and of storing it
	isCold             bool     // nothing of the history will be read from it at this turn
	turnsLeft          float64  // until it is cold again
	lifetime           lifetime // to ask for
	hindsight          float64  // see compareWithFixedMarkers
	framesPay          bool     // stored frames are cheaper than a keyframe at each turn
}

// pace is the share of turns that came too late for the usual cache, and for one that lasts an hour.
type pace struct{ Late, VeryLate float64 }

func (p *pace) add(rate float64, isLate, isVeryLate bool) {
	follow(&p.Late, rate, isLate)
	follow(&p.VeryLate, rate, isVeryLate)
}

func follow(share *float64, rate float64, happened bool) {
	if *share *= 1 - rate; happened {
		*share += rate
	}
}

// Recent turns say most about the next one. A slower average remembers pauses between bursts of turns.
const quickRate, slowRate = 0.3, 0.04

// foresee adds this turn to the memory, and sets the outlook. With nothing remembered, it assumes a warm cache.
func (w *work) foresee() {
	m, h, prices := &w.memory, w.history, w.model.prices(w.c.Options)
	isOurs := w.model.marker != "" && !w.call.NoMarkers
	short, long := w.callersMarkers()
	mayChooseHour := isOurs && w.model.HourlyWrite > 0 && !w.settings.isThread && !short
	lasts := w.model.Lasts
	if !isOurs {
		lasts = cmp.Or(m.Lasts, lasts)
	}
	hasMoved := w.hasMoved()
	o := outlook{lifetime: usual}
	var isWarm [anHour + 1]bool
	if m.Turns > 0 {
		m.Gap = max(w.call.Time.Sub(m.At), 0)
		isLate, isVeryLate := m.Gap > lasts, m.Gap > max(lasts, time.Hour)
		m.Recent.add(max(quickRate, 1/(float64(m.Turns)+0.15)), isLate, isVeryLate)
		m.Overall.add(max(slowRate, 1/(float64(m.Turns)+2)), isLate, isVeryLate)
		follow(&m.Moves, quickRate, hasMoved)
		isWarm[usual], isWarm[anHour] = !hasMoved && !isLate, !hasMoved && !isVeryLate
		m.WasReusable = !hasMoved && m.Lifetime != unmarked
		o.isCold = !m.WasReusable || isVeryLate || isLate && m.Lifetime == usual
	}
	if m.At, m.Turns, m.Run = w.call.Time, m.Turns+1, m.Run+1; o.isCold {
		if m.Run > 2 {
			m.LastRun = m.Run - 1
		}
		m.Run = 1
	}

	late := m.Recent.Late
	if long || mayChooseHour && (hourPays(m.Recent, prices, h) || hourPays(m.Overall, prices, h)) {
		o.lifetime, late, prices.Write = anHour, m.Recent.VeryLate, hourlyWrite
	}
	hits := (1 - late) * (1 - m.Moves) * (1 - m.Unread)
	expected := hits*prices.Read + (1-hits)*prices.Write
	// Markers cost nothing where the provider ignores them, and only they can show that it has begun to cache.
	if isOurs && !long && expected > 1 && (m.Unread < 0.5 || m.Wrote) {
		o.lifetime = unmarked
	}
	o.Prices, o.framesPay, o.turnsLeft = prices, expected < 0.8, turnsLeft(m, h)
	if w.outlook = o; isOurs && m.Turns > 1 && !short && !long && m.Unread < 0.5 && !w.settings.isContinued {
		w.compareWithFixedMarkers(isWarm)
	}
	if !o.framesPay && m.Turns > 4 && h.system+h.words >= w.model.Least {
		w.warnOfCache(lasts)
	}
}

// hourPays weighs the dearer writes against the histories that would not have to be written again.
func hourPays(p pace, prices kernelframe.Prices, h history) bool {
	all, fresh := float64(h.words+h.frames), float64(h.fresh)
	return (p.Late-p.VeryLate)*(prices.Write-prices.Read)*all > (hourlyWrite-prices.Write)*(fresh+p.VeryLate*(all-fresh))
}

// turnsLeft expects this warm run to be as long as the last, or else to go on for about as long again.
func turnsLeft(m *Memory, h history) float64 {
	switch {
	case m.Run <= m.LastRun:
		return float64(m.LastRun-m.Run) + 0.5
	case m.LastRun > 0:
		return float64(min(m.Run, usualRun))
	}
	return max(usualRun-0.5*float64(h.replies), 0.4*float64(h.replies))
}

// hasMoved reports whether the start of the prompt differs from the last request's. It compares half of what had
// been answered, since callers often rework their newest messages.
func (w *work) hasMoved() bool {
	m, s := &w.memory, w.settings
	if s.isContinued {
		m.Start, m.StartLength = 0, 0
		return false
	}
	hash, count, before, beforeCount := s.tools.hash^s.system.hash*3^m.Asked, 0, m.Start, m.StartLength
	hasMoved := true
	m.StartLength = (w.history.replies + 1) / 2
	for i, message := range w.kept.messages {
		if isBoundary := message.role == assistant && w.kept.before(i).role != assistant; isBoundary || i == 0 {
			if isBoundary {
				count++
			}
			if hasMoved = hasMoved && (count != beforeCount || hash != before); count == m.StartLength {
				m.Start = hash
			}
		}
		if !message.isOnlyFrame() {
			hash = hash*1099511628211 + message.hash
		}
	}
	return hasMoved && before != 0
}

func (w *work) warnOfCache(lasts time.Duration) {
	m := &w.memory
	cause, why := "cache_unused", "the provider reports no reads from its cache: it has none, or does not say, or the request that was sent is not the prepared one"
	switch {
	case m.Moves >= max(m.Recent.Late, m.Unread):
		cause, why = "cache_moves", "the system prompt, the tools or the oldest messages change from turn to turn; keep them fixed, and trim the history in rare, large cuts"
	case m.Recent.Late >= m.Unread:
		if w.model.HourlyWrite > 0 {
			lasts = time.Hour
		}
		cause, why = "cache_expires", fmt.Sprintf("turns are further apart than its cache lasts, which is about %.0f minutes", lasts.Minutes())
	case w.model.marker != "" && w.call.NoMarkers:
		why = "this model caches only at markers, and ours are turned off"
	case w.model.family == "":
		why += "; if the model's name is an alias, give the real one in the option model"
	}
	w.warn(cause, "the provider's cache is not helping, so there is little to save: "+why)
}
