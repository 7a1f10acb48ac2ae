package main

import (
	"encoding/xml"
	"fmt"
	"io"
)

// junitReport is a file of JUnit XML, which CI systems show as test results.
type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name     string     `xml:"name,attr"`
	Class    string     `xml:"classname,attr"`
	File     string     `xml:"file,attr"`
	Line     int        `xml:"line,attr,omitempty"`
	Failure  *junitNote `xml:"failure"`
	Error    *junitNote `xml:"error"`
	Skipped  *junitNote `xml:"skipped"`
	Warnings string     `xml:"system-out,omitempty"`
}

type junitNote struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func (c *junitCounts) count(test junitCase) {
	c.Tests++
	switch {
	case test.Failure != nil:
		c.Failures++
	case test.Error != nil:
		c.Errors++
	case test.Skipped != nil:
		c.Skipped++
	}
}

func (r *junitReport) addSuite(name string) *junitSuite {
	suite := &junitSuite{Name: name}
	r.Suites = append(r.Suites, suite)
	return suite
}

func (r *junitReport) addCase(suite *junitSuite, test junitCase) {
	suite.Cases = append(suite.Cases, test)
	suite.count(test)
	r.count(test)
}

func (r *junitReport) write(out io.Writer) error {
	data, err := xml.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%s%s\n", xml.Header, data)
	return err
}
