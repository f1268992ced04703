"""The AudioSet labels that are a fitting suggestion for each class of the yardstick's `home` and `takes`.

Model-labelled: a language model wrote this from the two lists of names, before any suggestion was measured.
"""

FITTING = {
    "pouring-water": [
        "Water", "Liquid", "Pour", "Trickle, dribble", "Fill (with liquid)", "Gush", "Drip", "Splash, splatter",
        "Slosh", "Gurgling", "Stream", "Water tap, faucet", "Sink (filling or washing)", "Bathtub (filling or washing)",
    ],
    # AudioSet has no can, so these are the noises that one makes.
    "can-opening": ["Burst, pop", "Crack", "Hiss", "Spray", "Chink, clink", "Clicking", "Crushing", "Crunch"],
    "crackling-fire": ["Fire", "Crackle"],
    "keyboard-typing": ["Typing", "Computer keyboard", "Typewriter"],
    "mouse-click": ["Clicking", "Mouse", "Tick", "Tap"],
    "coughing": ["Cough", "Throat clearing"],
    "vacuum-cleaner": ["Vacuum cleaner"],
    # Nor has it a washing machine.
    "washing-machine": ["Mechanisms", "Engine", "Hum", "Whir", "Slosh", "Water", "Pump (liquid)", "Vibration"],
    "footsteps": ["Walk, footsteps", "Run", "Shuffle"],
    "speech": ["Speech", "Conversation", "Narration, monologue"],
    "laughing": ["Laughter", "Baby laughter", "Giggle", "Snicker", "Belly laugh", "Chuckle, chortle"],
    "dog": ["Dog", "Bark", "Yip", "Howl", "Bow-wow", "Growling", "Whimper (dog)", "Canidae, dogs, wolves"],
    "music": ["Music", "Musical instrument", "Piano", "Keyboard (musical)", "Orchestra", "Guitar", "Synthesizer"],
    "snoring": ["Snoring", "Breathing", "Snort"],
    "clock-tick": ["Clock", "Tick", "Tick-tock"],
    # Only `takes` has the rest. It also has the dog, the footsteps and the vacuum cleaner.
    "baby": ["Baby cry, infant cry", "Crying, sobbing", "Whimper", "Wail, moan", "Babbling", "Baby laughter"],
    "clapping": ["Clapping", "Applause"],
    "cough": ["Cough", "Throat clearing"],
    "dishes": ["Dishes, pots, and pans", "Cutlery, silverware", "Chink, clink", "Clatter"],
    "door": ["Door", "Sliding door", "Slam", "Knock", "Cupboard open or close"],
    "hair-dryer": ["Hair dryer"],
    "keyboard": ["Typing", "Computer keyboard", "Typewriter"],
    "keys": ["Keys jangling", "Jingle, tinkle"],
    "laugh": ["Laughter", "Baby laughter", "Giggle", "Snicker", "Belly laugh", "Chuckle, chortle"],
    "paper": ["Crumpling, crinkling", "Tearing", "Rustle"],
    "shaver": ["Electric shaver, electric razor", "Buzz"],
    "sneeze": ["Sneeze"],
    "talk": ["Speech", "Conversation", "Narration, monologue", "Child speech, kid speaking", "Chatter"],
    "toilet-flush": ["Toilet flush"],
    "water": [
        "Water", "Liquid", "Pour", "Trickle, dribble", "Fill (with liquid)", "Gush", "Drip", "Splash, splatter",
        "Slosh", "Gurgling", "Stream", "Water tap, faucet", "Sink (filling or washing)", "Bathtub (filling or washing)",
    ],
}  # fmt: skip
