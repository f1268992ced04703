# Tells your phone when the source "hall" raises an urgent alert, or hears the sound that you named "doorbell".
# Paste it into a new automation's YAML editor. Change the entity to your source's, and the action to your phone's.
alias: Audiary heard something in the hall
mode: queued
triggers:
  - trigger: state
    entity_id: event.audiary_hall_event
    # When the daemon comes back, the entity shows its last event again. That is no news.
    not_from: [unavailable]
    not_to: [unavailable, unknown]
conditions:
  - condition: template
    value_template: "{{ trigger.to_state.attributes.get('urgent') or trigger.to_state.attributes.event_type == 'doorbell' }}"
actions:
  - action: notify.mobile_app_my_phone
    data:
      title: Hall
      message: >-
        {% set heard = trigger.to_state.attributes -%}
        {% set other = 'Signs of people' if heard.get('reason') == 'people' else 'Unusual sound' -%}
        {{ heard.get('rule') or heard.get('label') or (other if heard.event_type == 'alert' else heard.event_type) }}
        at {{ as_timestamp(heard.time) | timestamp_custom('%H:%M') }}
