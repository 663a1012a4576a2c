package prompt

// What the tests of package prompt_test need from inside.

var LooksLikeFrame = looksLikeFrame

// Scan returns the kernel blocks that a delta could build on.
func (c *Conversation) Scan() ([]string, Miss) {
	t := scan(c.messages)
	return t.blocks, t.miss
}
