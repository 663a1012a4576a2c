package client

import "sync"

// shortestWindow is half of the least context that Ollama has had by default.
const shortestWindow = 1024

// window follows the prompts of a server that may drop the oldest messages unseen, as Ollama does.
// Nothing tells its size, but it is no less than a prompt that was read. So the keyframe is renewed
// before it has sunk halfway, and whenever a longer history gives no longer a prompt.
type window struct {
	mu               sync.Mutex
	atKeyframe       int // the prompt's tokens
	prompt, messages int // of the latest request
	needsKeyframe    bool
}

func (w *window) observe(isDelta bool, messages, prompt, cached int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !isDelta || w.atKeyframe == 0 {
		w.atKeyframe = prompt
	}
	isFull := messages > w.messages && prompt <= w.prompt
	// A cut changes the start of the prompt, so a read from the cache is taken to show that there is none.
	w.needsKeyframe = isDelta && cached == 0 && prompt >= shortestWindow && (isFull || prompt >= 2*w.atKeyframe)
	w.prompt, w.messages = prompt, messages
}

func (w *window) wantsKeyframe() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.needsKeyframe
}

func (w *window) renewed() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.needsKeyframe = false
}
