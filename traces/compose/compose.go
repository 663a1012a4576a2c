// Package compose checks responses from their text alone. It does not use the encoder.
package compose

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"math"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
	"github.com/kernelframe/kernelframe/guards"
	"github.com/kernelframe/kernelframe/internal/notation"
)

// Composer reads responses as a model would read their text. The zero Composer holds nothing.
type Composer struct {
	reader   guards.Reader
	complete notation.Writer
	streams  streams

	kept      guards.Copy // after the last frame that was not transient
	passing   guards.Copy // after the last frame, if that was transient
	transient bool
}

// Add composes one more frame, and checks the result against its digest. A transient frame is
// composed on a copy, so the next frame starts from what was kept.
func (c *Composer) Add(response *pb.FrameStreamResponse) error {
	text := response.GetText()
	version := max(response.GetFormatVersion(), 1)
	if version > notation.Version {
		return fmt.Errorf("the frame is in format %d: upgrade framectl", version)
	}
	c.reader.Format1 = version == 1
	keyframe := guards.IsKeyframe(text)
	if c.transient = response.GetTransient(); c.transient && !keyframe {
		c.passing = c.kept
	}
	if err := c.reader.Read(c.held(), text); err != nil {
		return err
	}
	if c.complete.Reset(math.MaxInt); c.reader.Format1 {
		c.complete.Format1Keyframe(c.Kernel())
	} else {
		c.complete.Keyframe(c.Kernel())
	}
	follows := c.streams.advance(response.GetSeq())
	switch kind := response.GetKind(); {
	case fmt.Sprintf("%x", sha256.Sum256(c.complete.Buf)) != response.GetDigest():
		return errors.New("the composed kernel does not have the frame's digest")
	case !keyframe && !follows:
		return fmt.Errorf("the delta has seq %d, but no stream's last frame has seq %d", response.GetSeq(), response.GetSeq()-1)
	case keyframe && guards.Block(text) != string(c.complete.Buf):
		return errors.New("the keyframe is not the kernel's complete rendering")
	case kind != pb.FrameKind_FRAME_KIND_UNSPECIFIED && keyframe != (kind == pb.FrameKind_FRAME_KIND_KEYFRAME):
		return errors.New("the frame's kind is not that of its lead line")
	}
	return nil
}

func (c *Composer) held() *guards.Copy {
	if c.transient {
		return &c.passing
	}
	return &c.kept
}

// Kernel returns the composed kernel, which changes with the next frame.
func (c *Composer) Kernel() *notation.Node { return c.held().Kernel() }

// Complete returns the composed kernel's rendering, which changes with the next frame.
func (c *Composer) Complete() []byte { return c.complete.Buf }
