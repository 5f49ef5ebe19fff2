// Cues from: earmark listen my.earmark
// Evaluate this block. Boot the server to hear a tone for as long as each sound lasts.
(
var port = 9000;
var pitches = (pluck: 660, trill: 440); // Put your own labels here.
var tone;

OSCdef(\earmarkBegin, { |message|
	var label = message[1], confidence = message[2], time = message[3];
	"begin: % % %".format(label, confidence.round(0.01), time.round(0.001)).postln;
	if(s.serverRunning and: { pitches[label].notNil }) {
		tone = { SinOsc.ar(pitches[label], 0, 0.1) ! 2 }.play;
	};
}, '/earmark/begin', recvPort: port);

OSCdef(\earmarkEnd, { |message|
	"end: %".format(message[1]).postln;
	tone !? { tone.release(0.1) };
	tone = nil;
}, '/earmark/end', recvPort: port);

"Waiting for cues on port %".format(port).postln;
)
