package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// jsonReader builds nodes from JSON, not all of which a YAML parser takes.
type jsonReader struct {
	src     *source
	start   int
	decoder *json.Decoder
}

// parseJSON parses text, which is at the offset start, as a stream of JSON values.
func (s *source) parseJSON(start int, text string) ([]*document, error) {
	r := jsonReader{src: s, start: start, decoder: json.NewDecoder(strings.NewReader(text))}
	r.decoder.UseNumber()
	var docs []*document
	for r.next() < start+len(text) {
		root, err := r.read(1)
		if err != nil {
			return nil, err
		}
		docs = append(docs, &document{src: s, root: root, start: root.start, text: text[root.start-start : root.end-start], isJSON: true})
	}
	return docs, nil
}

func (r jsonReader) offset() int { return r.start + int(r.decoder.InputOffset()) }

// next returns the offset of the next token.
func (r jsonReader) next() int {
	return len(r.src.text) - len(strings.TrimLeft(r.src.text[r.offset():], " \t\r\n,:"))
}

func (r jsonReader) token() (json.Token, error) {
	at := r.next()
	token, err := r.decoder.Token()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, syntaxError{r.src.position(r.offset()).Errorf("the JSON ends too early; is the file cut off?")}
	}
	if err != nil {
		return nil, syntaxError{r.src.position(at).Errorf("invalid JSON: %v", err)}
	}
	return token, nil
}

func (r jsonReader) read(depth int) (*node, error) {
	n := &node{start: r.next()}
	n.body = n.start
	token, err := r.token()
	if err != nil {
		return nil, err
	}
	if delimiter, ok := token.(json.Delim); ok {
		n.kind, n.flow = sequenceNode, true
		if delimiter == '{' {
			n.kind = mappingNode
		}
		err = r.readChildren(n, depth)
	} else {
		n.value, n.null = fmt.Sprint(token), token == nil
	}
	n.end = r.offset()
	return n, err
}

func (r jsonReader) readChildren(n *node, depth int) (err error) {
	if depth > MaxDepth {
		return r.src.tooDeep(n.start)
	}
	for r.decoder.More() {
		var key *node
		if n.kind == mappingNode {
			if key, err = r.read(depth + 1); err != nil {
				return err
			}
		}
		child, err := r.read(depth + 1)
		if err != nil {
			return err
		}
		child.key, child.parent = key, n
		n.children = append(n.children, child)
	}
	_, err = r.token()
	return err
}

// isJSONStream reports whether text is JSON objects or lists and nothing else. It builds no nodes.
func isJSONStream(text string) bool {
	decoder := json.NewDecoder(strings.NewReader(strings.TrimPrefix(text, byteOrderMark)))
	for count := 0; ; count++ {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil || value[0] != '{' && value[0] != '[' {
			return count > 0 && errors.Is(err, io.EOF)
		}
	}
}
