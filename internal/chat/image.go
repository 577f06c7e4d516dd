package chat

import (
	"fmt"
	"net/http"
	"slices"
)

// MaxImage is the size of the largest image, which is what providers allow.
const MaxImage = 5 << 20

// An Image is a picture for the model to look at.
type Image struct {
	// Type is a media type, such as image/png.
	Type string `json:"type"`
	Data []byte `json:"data"`
}

// IsImage reports whether data begins an image in a format that models take.
func IsImage(data []byte) bool {
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, http.DetectContentType(data))
}

// NewImage returns data as an image, unless no model would take it.
func NewImage(data []byte) (Image, error) {
	kind := http.DetectContentType(data)
	switch {
	case !IsImage(data):
		return Image{}, fmt.Errorf("an image is %s: convert it to PNG, JPEG, GIF or WebP", kind)
	case len(data) > MaxImage:
		return Image{}, fmt.Errorf("an image has %.1f MB, and may have 5: scale it down", float64(len(data))/(1<<20))
	}
	return Image{Type: kind, Data: data}, nil
}
