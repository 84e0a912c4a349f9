"""One network in every format, typed the way each format's own tools lay it out."""

import numpy as np

# P(Wet | Rain, Hose), with the axes in that order.
WET = np.array([[[0.9, 0.1], [0.8, 0.2], [0.7, 0.3]], [[0.4, 0.6], [0.25, 0.75], [0.0, 1.0]]])
JOINT = np.einsum("r,h,rhw->rhw", [0.3, 0.7], [0.5, 0.4, 0.1], WET)

BIF = """\
// A lawn.
network lawn { property source = http://example.org/lawn; }
variable Rain { type discrete [ 2 ] { no, yes }; property "at = (1; 2)"; }
variable Hose { /* litres */ type discrete[3] { 0, 1, 2.5 }; }
variable Wet { type discrete [ 2 ] { dry, wet }; }
probability ( Rain ) { table 0.3, 0.7; }
probability ( Hose ) { default 0.5 0.4 1e-1; }
probability ( Wet | Rain, Hose ) {
  (yes, 1) 0.25, 0.75;
  (no, 0) 0.9, 0.1;
  default 0, 1;
  (yes, 0) 0.4, 0.6;  // rows come in any order
  (no, 2.5) 0.7, 0.3;
  (no, 1) .8, .2;
}
"""

JAVABAYES = """\
network "lawn" { }
variable "Rain" { type discrete[2] { "no" "yes" }; }
variable "Hose" { type discrete[3] { "0" "1" "2.5" }; }
variable "Wet" { type discrete[2] { "dry" "wet" }; }
probability ( "Rain" ) { table 0.3 0.7 ; }
probability ( "Hose" ) { table 0.5 0.4 0.1 ; }
probability ( "Wet" "Rain" "Hose" ) { table 0.9 0.8 0.7 0.4 0.25 0 0.1 0.2 0.3 0.6 0.75 1 ; }
"""

NET = """\
net { node_size = (80 40); HR_Desc = "100% \\"green\\"; {really}"; }
discrete node Rain { label = "Rain?"; states = ("no" "yes"); }
node Hose { states = ("" "" ""); subtype = number; state_values = (0 1 2.5); }
node Wet { states = (dry wet); }
potential (Rain |) { data = (0.3 0.7); }
potential (Hose) { data = (0.5 0.4 0.1); experience = 10; }
potential (Wet | Rain Hose) {
  data = (((0.9 0.1) (0.8 0.2) (0.7 0.3))  % Rain=no
          ((0.4 0.6) (0.25 0.75) (0 1)));
}
"""

XMLBIF = """\
<?xml version="1.0"?>
<!DOCTYPE BIF [ <!ELEMENT BIF ( NETWORK )*> ]>
<BIF VERSION="0.3"><NETWORK><NAME>lawn</NAME>
<VARIABLE TYPE="nature"><NAME>Rain</NAME><OUTCOME>no</OUTCOME><OUTCOME> yes </OUTCOME></VARIABLE>
<VARIABLE><NAME>Hose</NAME><OUTCOME>0</OUTCOME><OUTCOME>1</OUTCOME><OUTCOME>2.5</OUTCOME></VARIABLE>
<VARIABLE><NAME>Wet</NAME><OUTCOME>dry</OUTCOME><OUTCOME>wet</OUTCOME><PROPERTY>a &lt; b</PROPERTY></VARIABLE>
<DEFINITION><FOR>Rain</FOR><TABLE>0.3 0.7</TABLE></DEFINITION>
<DEFINITION><FOR>Hose</FOR><TABLE>0.5 0.4 0.1</TABLE></DEFINITION>
<DEFINITION><FOR>Wet</FOR><GIVEN>Rain</GIVEN><GIVEN>Hose</GIVEN>
<TABLE>0.9 0.1 0.8 0.2 0.7 0.3 <!-- rain --> 0.4 0.6 0.25 0.75 0 1</TABLE></DEFINITION>
</NETWORK></BIF>
"""

XDSL = """\
<?xml version="1.0" encoding="ISO-8859-1"?>
<smile version="1.0" id="lawn"><nodes>
<cpt id="Rain"><state id="no" /><state id="yes" /><probabilities>0.3 0.7</probabilities></cpt>
<cpt id="Hose"><state id="0" /><state id="1" /><state id="2.5" /><probabilities>0.5 0.4 0.1</probabilities></cpt>
<cpt id="Wet"><state id="dry" /><state id="wet" /><parents>Rain Hose</parents>
<probabilities>0.9 0.1 0.8 0.2 0.7 0.3 0.4 0.6 0.25 0.75 0 1</probabilities></cpt>
</nodes></smile>
"""

UAI = """\
BAYES
3
2 3 2
3
1 0
1 1
3 0 1 2

2 0.3 0.7
3 0.5 0.4 0.1
12 0.9 0.1 0.8 0.2 0.7 0.3 0.4 0.6 0.25 0.75 0 1
"""

SAMPLES = {"a.bif": BIF, "b.bif": JAVABAYES, "a.net": NET, "a.xmlbif": XMLBIF, "a.xdsl": XDSL, "a.uai": UAI}
