package template

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"
)

// The functions that rewrite puts in. A file cannot call them, since they are
// not defined while it is parsed.
const (
	showFunc = "_show"
	testFunc = "_test"
)

// rewrite sends each value that list prints through showFunc, so that only the
// file's own words reach the writer, and each condition through testFunc.
func rewrite(file string, list *parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		switch n := node.(type) {
		case *parse.ActionNode:
			place := fmt.Sprintf("%s:%d: %s", file, n.Line, n)
			rewriteLogic(n.Pipe)
			if len(n.Pipe.Decl) == 0 { // an assignment prints nothing
				n.Pipe.Cmds = append(n.Pipe.Cmds, call(n.Pos, showFunc, &parse.StringNode{Quoted: strconv.Quote(place), Text: place}))
			}
		case *parse.IfNode:
			rewriteBranch(file, &n.BranchNode)
		case *parse.WithNode:
			rewriteBranch(file, &n.BranchNode)
		case *parse.RangeNode:
			rewriteBranch(file, &n.BranchNode)
		case *parse.TemplateNode:
			rewriteLogic(n.Pipe)
		}
	}
}

func rewriteBranch(file string, branch *parse.BranchNode) {
	rewriteLogic(branch.Pipe)
	if branch.NodeType != parse.NodeRange {
		branch.Pipe.Cmds = append(branch.Pipe.Cmds, call(branch.Pos, testFunc))
	}
	rewrite(file, branch.List)
	rewrite(file, branch.ElseList)
}

// rewriteLogic sends the operands of and, or and not through testFunc.
func rewriteLogic(pipe *parse.PipeNode) {
	if pipe == nil {
		return
	}
	var cmds []*parse.CommandNode
	for _, cmd := range pipe.Cmds {
		name, _ := cmd.Args[0].(*parse.IdentifierNode)
		isLogic := name != nil && slices.Contains([]string{"and", "or", "not"}, name.Ident)
		for i, arg := range cmd.Args {
			if inner, ok := arg.(*parse.PipeNode); ok {
				rewriteLogic(inner)
			}
			if isLogic && i > 0 {
				cmd.Args[i] = &parse.PipeNode{Pos: cmd.Pos, Cmds: []*parse.CommandNode{call(cmd.Pos, testFunc, arg)}}
			}
		}
		if isLogic && len(cmds) > 0 {
			cmds = append(cmds, call(cmd.Pos, testFunc))
		}
		cmds = append(cmds, cmd)
	}
	pipe.Cmds = cmds
}

func call(at parse.Pos, function string, args ...parse.Node) *parse.CommandNode {
	name := parse.NewIdentifier(function).SetPos(at)
	return &parse.CommandNode{NodeType: parse.NodeCommand, Pos: at, Args: append([]parse.Node{name}, args...)}
}

// trimStart drops the blank lines that a file begins with, also after a comment or a
// definition. Doing so before parsing would change the line numbers in errors.
func trimStart(root *parse.ListNode) {
	for _, node := range root.Nodes {
		text, ok := node.(*parse.TextNode)
		if !ok {
			return
		}
		blank := len(text.Text) - len(strings.TrimLeft(string(text.Text), " \t\n"))
		text.Text = text.Text[strings.LastIndexByte(string(text.Text[:blank]), '\n')+1:]
		if len(text.Text) > 0 {
			return
		}
	}
}
