package mockprovider_test

import (
	"testing"
	"time"
)

var newThread = object{"type": "create"}

func continuing(id any, messages ...any) call {
	return claude(binding, messages...).with("thread", object{"type": "continue", "previous_message_id": id}).withBetas()
}

func TestAThreadHoldsAllThatWasSent(t *testing.T) {
	c, m5 := newCaller(t), marked("a", "5m")
	c.Script(callsTool)
	got := c.send(claude(binding, keyframeMessage, turn("user", m5, m5, m5)).with("system", []any{marked(words(2000), "5m")}).with("thread", newThread).withBetas())
	id, result := got.at("id"), object{"type": "tool_result", "tool_use_id": got.at("content", 1, "id"), "content": "1"}
	equal(t, c.try(continuing(id, turn("user", result, m5, m5, m5, m5))).rule(), "too_many_cache_markers")
	next := c.send(continuing(id, turn("user", result, text(delta), m5, m5, m5)))
	equal(t, []any{next.Kernel, next.Bill.Read}, []any{composed, got.Bill.Input})
}

func TestAThreadIsContinuedOnceAndAsItBegan(t *testing.T) {
	c := newCaller(t)
	id := c.send(claude(binding, hi).with("thread", newThread).withBetas()).at("id")
	equal(t, c.try(continuing(id, hi).with("system", "new")).rule(), "thread_create_only")
	equal(t, c.try(continuing(id, hi).with("tools", nil)).rule(), "thread_create_only")
	equal(t, c.try(continuing(id, hi).with("cache_control", automatic)).rule(), "thread_fingerprint_mismatch")
	c.Advance(4 * time.Minute)
	next := c.send(continuing(id, hi)).at("id")
	equal(t, c.try(continuing(id, hi)).rule(), "thread_already_continued")
	c.Advance(5 * time.Minute)
	got := c.try(continuing(next, hi))
	equal(t, []any{got.Status, got.at("error", "details", "error_code")}, []any{404, "thread_not_found"})
}
